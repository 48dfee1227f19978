#include "broker/cluster/etcd/etcd_store.h"

#include <set>

#include "protocol/bytes.h"
#include "protocol/error.h"

namespace braid {
namespace {

// etcd allows 128 operations, which it adds up along each path of nested transactions. Three levels of this many hold
// more than fit in a request.
constexpr std::size_t kOperationsPerLevel = 40;
constexpr std::size_t kOperationOverheadBytes = 96;
constexpr Duration kResendPause = std::chrono::milliseconds(50);
constexpr char kApplied = 'y';
constexpr char kNotApplied = 'n';

bool IsConditional(const MetaTransaction& transaction) {
  return !transaction.expect.empty() || !transaction.expect_present.empty();
}

std::size_t RequestBytesOf(const MetaTransaction& transaction) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : transaction.put) bytes += kOperationOverheadBytes + key.size() + value.size();
  for (const auto& [key, value] : transaction.expect) bytes += key.size() + (value ? value->size() : 0);
  for (const std::string& prefix : transaction.erase_prefixes) bytes += kOperationOverheadBytes + (2 * prefix.size());
  return bytes;
}

json::object Nested(json::object transaction) {
  json::object operation;
  operation["request_txn"] = std::move(transaction);
  return operation;
}

json::array WithinLevel(json::array operations) {
  while (operations.size() > kOperationsPerLevel) {
    json::array groups;
    for (std::size_t i = 0; i < operations.size();) {
      json::object group;
      json::array& some = group["success"].emplace_array();
      while (i < operations.size() && some.size() < kOperationsPerLevel) some.push_back(std::move(operations[i++]));
      groups.push_back(Nested(std::move(group)));
    }
    operations = std::move(groups);
  }
  return operations;
}

}  // namespace

std::uint64_t SettledObjectsOf(std::string_view head) {
  ByteReader reader(head);
  reader.Bytes(1);
  return reader.Read<std::uint64_t>();
}

EtcdStore::EtcdStore(EtcdClient& etcd, EtcdMirror& mirror, EtcdSession& session,
                     std::function<std::uint64_t()> settled_objects)
    : etcd_(etcd), mirror_(mirror), session_(session), settled_objects_(std::move(settled_objects)) {
  thread_.Start("braid-etcd", std::chrono::hours(1), [this] { Drain(); });
}

absl::Status EtcdStore::health() const {
  BRAID_RETURN_IF_ERROR(mirror_.health());
  return session_.health();
}

void EtcdStore::Write(EtcdWrite write, Callback<absl::Status> done) {
  const std::size_t bytes = RequestBytesOf(write.transaction);
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back({std::move(write), bytes, std::move(done)});
  }
  thread_.Wake();
}

absl::Status EtcdStore::WriteAndWait(EtcdWrite write) {
  return AwaitCallback<absl::Status>([&](auto done) { Write(std::move(write), std::move(done)); });
}

void EtcdStore::Stop() {
  thread_.Stop();
  Drain();
}

void EtcdStore::Drain() {
  for (std::vector<Queued> round; !(round = TakeRound()).empty();) {
    const absl::Status outcome = Apply(round);
    for (Queued& each : round) each.done(outcome);
  }
}

// Writes without conditions share a transaction.
std::vector<EtcdStore::Queued> EtcdStore::TakeRound() {
  std::vector<Queued> round;
  const std::lock_guard lock(mutex_);
  for (std::size_t bytes = 0; !queue_.empty(); queue_.pop_front()) {
    const EtcdWrite& next = queue_.front().write;
    bytes += queue_.front().bytes;
    if (!round.empty() && (bytes > kEtcdWriteBytesMax || next.session != round.front().write.session ||
                           IsConditional(next.transaction) || IsConditional(round.front().write.transaction))) {
      break;
    }
    round.push_back(std::move(queue_.front()));
  }
  return round;
}

// etcd refuses a transaction that touches a key twice, so each erasure goes round the keys that are put.
json::array EtcdStore::OperationsOf(std::span<const Queued> round) const {
  std::map<std::string, std::pair<std::string_view, SessionId>> puts;
  std::set<std::string> erased;
  for (const Queued& each : round) {
    for (const std::string& prefix : each.write.transaction.erase_prefixes) {
      puts.erase(puts.lower_bound(prefix), puts.lower_bound(KeyAfterPrefix(prefix)));
      erased.insert(prefix);
    }
    for (const auto& [key, value] : each.write.transaction.put) puts[key] = {value, each.write.lease};
  }
  json::array operations;
  for (const std::string& prefix : erased) {
    std::string from = prefix;
    for (auto put = puts.lower_bound(prefix); put != puts.end() && put->first.starts_with(prefix); ++put) {
      if (from < put->first) operations.push_back(etcd_.Erase(from, put->first));
      from = put->first + '\0';
    }
    operations.push_back(etcd_.Erase(from, KeyAfterPrefix(prefix)));
  }
  for (const auto& [key, put] : puts) operations.push_back(etcd_.Put(key, put.first, put.second));
  return WithinLevel(std::move(operations));
}

json::object EtcdStore::RequestOf(std::span<const Queued> round) const {
  const EtcdWrite& first = round.front().write;
  const std::string head = HeadKey(first.session);
  const auto outcome = [&, settled = settled_objects_()](char mark) {
    std::string value(1, mark);
    AppendBigEndian(value, settled);
    return etcd_.Put(head, value, first.session);
  };
  json::object inner;
  json::array conditions;
  for (const auto& [key, value] : first.transaction.expect) {
    conditions.push_back(value ? etcd_.HasValue(key, *value) : etcd_.HasVersion(key, 0));
  }
  for (const std::string& key : first.transaction.expect_present) {
    conditions.emplace_back(etcd_.HasVersion(key, 0)).as_object()["result"] = "GREATER";
  }
  inner["compare"] = std::move(conditions);
  (inner["success"] = OperationsOf(round)).as_array().push_back(outcome(kApplied));
  inner["failure"].emplace_array().push_back(outcome(kNotApplied));

  json::object request;
  request["compare"].emplace_array().push_back(etcd_.HasVersion(head, head_version_));
  json::array& then = request["success"].emplace_array();
  then.push_back(Nested(std::move(inner)));
  then.push_back(etcd_.Put(kClockKey, ""));
  request["failure"].emplace_array().emplace_back(json::object()).as_object()["request_range"] = etcd_.Key(head);
  return request;
}

absl::Status EtcdStore::Apply(std::span<const Queued> round) {
  const SessionId session = round.front().write.session;
  if (session == 0 || session != session_.current()) {
    BRAID_RETURN_IF_ERROR(health());
    return Error(ErrorCode::kUnavailable, "this node lost its lease in etcd meanwhile");
  }
  if (round.front().bytes > kEtcdWriteBytesMax) {
    return Error(ErrorCode::kLimitExceeded, "a change of {} is over the limit of {} for one transaction in etcd",
                 FormatSize(round.front().bytes), FormatSize(kEtcdWriteBytesMax));
  }
  if (std::exchange(head_of_, session) != session) head_version_ = 1;
  const json::object request = RequestOf(round);
  const SteadyTime began = SteadyClock::now();
  const Duration lease = session_.lease();
  bool sent = false;
  absl::StatusOr<json::object> reply = etcd_.Call("kv/txn", request, lease / 2, &sent);
  if (!reply.ok() && !IsRetriable(reply.status()))
    return Error(ErrorCode::kUnavailable, "{}", MessageOf(reply.status()));
  while (!reply.ok() && session_.current() == session && SteadyClock::now() < began + lease && !etcd_.interrupted()) {
    std::this_thread::sleep_for(kResendPause);
    reply = etcd_.Call("kv/txn", request, lease / 2, &sent);
  }
  if (!sent) return Error(ErrorCode::kUnavailable, "nothing was stored: {}", MessageOf(reply.status()));

  std::optional<bool> applied;
  Revision revision = 0;
  if (reply.ok() && !EtcdList(*reply, "responses").empty()) {
    const json::object& response = EtcdList(*reply, "responses").front().get_object();
    const json::array& heads = EtcdList(EtcdObject(response, "response_range"), "kvs");
    if (EtcdFlag(*reply, "succeeded")) {
      applied = EtcdFlag(EtcdObject(response, "response_txn"), "succeeded");
      revision = RevisionOf(*reply);
    } else if (!heads.empty() && EtcdNumber(heads.front().get_object(), "version") == head_version_ + 1) {
      applied = EtcdBytes(heads.front().get_object(), "value").starts_with(kApplied);
      revision = EtcdNumber(heads.front().get_object(), "mod_revision");
    }
  }
  if (!applied) {
    const absl::Status cause = reply.ok() ? Error(ErrorCode::kUnavailable, "etcd has ended it") : reply.status();
    session_.End(session, cause);
    return Error(ErrorCode::kStorageFailed, "this node lost its lease during a commit: {}", MessageOf(cause));
  }
  ++head_version_;
  if (!mirror_.Await(revision, lease)) session_.End(session, Error(ErrorCode::kUnavailable, "its watch is silent"));
  ++transactions_;
  transaction_microseconds_ += std::chrono::ceil<std::chrono::microseconds>(SteadyClock::now() - began).count();
  return *applied ? absl::OkStatus() : Error(ErrorCode::kConflict, "another node changed the same thing first");
}

}  // namespace braid
