#include "broker/keys/hub_keys.h"

#include <algorithm>
#include <future>

#include "broker/keys/key_context.h"
#include "broker/keys/page_token.h"
#include "broker/keys/pages.h"
#include "protocol/error.h"
#include "protocol/gather.h"
#include "protocol/key_hash.h"

namespace braid {
namespace {

// A request of many queries is shared among threads.
constexpr std::size_t kRequestPartsMax = 4;
constexpr std::size_t kPartQueriesMin = 100;
// After this, a request's other queries get empty pages with tokens, and the next request has its turn.
constexpr Duration kRequestTimeMax = std::chrono::milliseconds(500);
// For the index and for earlier scans. It is less than clients wait, so that no scan starts for one that has given up.
constexpr Duration kScanWaitMax = std::chrono::seconds(15);

absl::Status CheckQuery(const KeyedHub& hub, const KeyQuery& query) {
  if (query.limit == 0) return Error(ErrorCode::kInvalidArgument, "a query's limit must be 1 or more");
  if (query.since && query.until && *query.since > *query.until) {
    return Error(ErrorCode::kInvalidArgument, "the time range is reversed: {} is after {}", FormatTime(*query.since),
                 FormatTime(*query.until));
  }
  if (hub.schema.sort_key_path || query.sort_keys == SortKeyRange()) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument, "hub '{}' has no sort key to compare: it is {}", hub.name,
               hub.schema.table ? "a table with one row for each key" : "a stream, whose events are in order of time");
}

absl::StatusOr<Buffer> ReadPage(PageWork& work, const KeyQuery& query) {
  const KeyedHub& hub = work.keys.hub();
  BRAID_ASSIGN_OR_RETURN(const std::string position, PositionOfToken(hub, query));
  if (work.spent()) return work.Finish(MakeToken(hub, query, position), {}, 0);
  return hub.schema.table ? ReadRowPage(work, query, position) : ReadHistoryPage(work, query, position);
}

absl::StatusOr<QueryReply> JoinReplies(std::vector<absl::StatusOr<QueryReply>> parts) {
  QueryReply whole;
  for (absl::StatusOr<QueryReply>& part : parts) {
    BRAID_RETURN_IF_ERROR(part.status());
    std::ranges::move(*part, std::back_inserter(whole));
  }
  return whole;
}

class BlockedWaiter final : public LogWaiter {
 public:
  void Wake() override { woken_.set_value(); }
  void WaitUntil(SteadyTime deadline) { woken_.get_future().wait_until(deadline); }

 private:
  std::promise<void> woken_;
};

bool IsLarger(const MeasuredKey& a, const MeasuredKey& b) {
  return std::tie(b.size.bytes, a.key, a.partition) < std::tie(a.size.bytes, b.key, b.partition);
}

// `largest.keys` is a heap with the smallest on top.
void OfferKey(LargestKeys& largest, std::size_t count, std::string_view key, PartitionId partition, Tally size) {
  ++largest.key_count;
  largest.total = largest.total + size;
  std::vector<MeasuredKey>& keys = largest.keys;
  if (keys.size() == count && size.bytes < keys.front().size.bytes) return;
  keys.push_back({std::string(key), partition, size});
  std::ranges::push_heap(keys, IsLarger);
  if (keys.size() <= count) return;
  std::ranges::pop_heap(keys, IsLarger);
  keys.pop_back();
}

}  // namespace

KeyPartition& HubKeys::HomeOf(std::string_view key) const {
  return partition(HomePartition(hub_.partitioner, key, static_cast<std::uint32_t>(partitions_.size())));
}

std::vector<FetchEntry> HubKeys::EndsFor(std::span<const KeyQuery> queries) const {
  // Until a stream's partition is indexed, it is not known which keys were sent there.
  std::vector<bool> needed(partitions_.size(), !hub_.schema.table);
  if (hub_.schema.table) {
    for (const KeyQuery& query : queries) needed[HomeOf(query.key).id()] = true;
  }
  std::vector<FetchEntry> ends;
  for (const auto& each : partitions_) {
    if (needed[each->id()]) ends.push_back({each->id(), each->log().bounds().next});
  }
  return ends;
}

absl::Status HubKeys::CheckReached(std::span<const FetchEntry> ends) const {
  for (const FetchEntry& end : ends) BRAID_RETURN_IF_ERROR(partition(end.partition).CheckReached(end.from));
  return absl::OkStatus();
}

void HubKeys::Answer(std::vector<KeyQuery> queries, std::vector<FetchEntry> ends, std::size_t bytes_max,
                     Callback<absl::StatusOr<QueryReply>> done) {
  const std::size_t threads = std::clamp<std::size_t>(context_.options.threads, 1, kRequestPartsMax);
  const std::size_t parts = std::clamp<std::size_t>(queries.size() / kPartQueriesMin, 1, threads);
  Gather<absl::StatusOr<QueryReply>> gather(
      parts, [done = std::move(done)](auto replies) mutable { done(JoinReplies(std::move(replies))); });
  const auto request = std::make_shared<const std::pair<std::vector<KeyQuery>, std::vector<FetchEntry>>>(
      std::move(queries), std::move(ends));
  const std::span<const KeyQuery> all = request->first;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::span some = all.first(all.size() * (part + 1) / parts).subspan(all.size() * part / parts);
    context_.readers.Post([self = shared_from_this(), request, some, bytes = (bytes_max + parts - 1) / parts,
                           done = gather.Next()]() mutable { done(self->AnswerNow(some, request->second, bytes)); });
  }
}

absl::StatusOr<QueryReply> HubKeys::AnswerNow(std::span<const KeyQuery> queries, std::span<const FetchEntry> ends,
                                              std::size_t bytes_max) const {
  BRAID_ASSIGN_OR_RETURN(const KeyDatabase::Lease lease, context_.database.Use());
  BRAID_RETURN_IF_ERROR(CheckReached(ends));
  PageWork work{*this, context_.database, ends, bytes_max};
  const SteadyTime deadline = SteadyClock::now() + kRequestTimeMax;
  QueryReply reply(queries.size(), Buffer());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (absl::Status refusal = CheckQuery(hub_, queries[i]); !refusal.ok()) reply[i] = std::move(refusal);
  }
  if (hub_.schema.table) BRAID_RETURN_IF_ERROR(ReadSingleRows(work, queries, reply));
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (!reply[i].ok() || !reply[i]->empty()) continue;
    if (work.bytes > 0 && SteadyClock::now() > deadline) work.bytes_max = 0;
    reply[i] = ReadPage(work, queries[i]);
    if (IsRetriable(reply[i].status())) return reply[i].status();
    work.page = {};
  }
  BRAID_RETURN_IF_ERROR(CheckReached(ends));  // Or else entries were being erased meanwhile.
  return reply;
}

void HubKeys::FindLargest(std::span<const PartitionId> partitions, std::size_t count,
                          Callback<absl::StatusOr<LargestKeys>> done) {
  std::vector<FetchEntry> ends;
  ends.reserve(partitions.size());
  for (const PartitionId id : partitions) ends.push_back({id, partition(id).log().bounds().next});
  context_.scanner.Post([self = shared_from_this(), ends = std::move(ends), count,
                         deadline = SteadyClock::now() + kScanWaitMax,
                         done = std::move(done)]() mutable { done(self->FindLargestNow(ends, count, deadline)); });
}

absl::StatusOr<LargestKeys> HubKeys::FindLargestNow(std::span<const FetchEntry> ends, std::size_t count,
                                                    SteadyTime deadline) const {
  if (SteadyClock::now() > deadline) {
    return Error(ErrorCode::kUnavailable, "the broker is still reading every key for earlier calls; try again later");
  }
  for (const FetchEntry& end : ends) {
    const auto waiter = std::make_shared<BlockedWaiter>();
    if (partition(end.partition).Wait(end.from, waiter)) waiter->WaitUntil(deadline);
    partition(end.partition).StopWaiting(waiter.get());
  }
  BRAID_ASSIGN_OR_RETURN(const KeyDatabase::Lease lease, context_.database.Use());
  BRAID_RETURN_IF_ERROR(CheckReached(ends));
  LargestKeys largest;
  for (const FetchEntry& end : ends) {
    KeyPartition& each = partition(end.partition);
    BRAID_RETURN_IF_ERROR(each.Save().status());
    BRAID_RETURN_IF_ERROR(each.index().VisitSizes(each.log().bounds().first, [&](std::string_view key, Tally size) {
      OfferKey(largest, count, key, end.partition, size);
    }));
  }
  BRAID_RETURN_IF_ERROR(CheckReached(ends));
  std::ranges::sort_heap(largest.keys, IsLarger);
  return largest;
}

}  // namespace braid
