#include "broker/member/peer_service.h"

#include "broker/common/gather.h"
#include "broker/control/cluster_survey.h"
#include "broker/hub/fetch.h"
#include "broker/hub/query.h"
#include "broker/keys/key_context.h"
#include "broker/member/identity.h"

namespace braid {
namespace {

constexpr std::uint32_t kReadersCountedMax = 1024;
constexpr Duration kSizesIndexWait = std::chrono::seconds(1);

using PeerAnswer = Callback<absl::StatusOr<OutgoingBytes>>;

// The node that a client spoke to has checked the client's rights.
class TrustedNode final : public Principal {
 public:
  absl::Status Require(Right /*right*/, std::string_view /*hub*/) const override { return absl::OkStatus(); }
};

absl::Status NotSettled() { return Error(ErrorCode::kNotOwner, "the hub's partitions are changing hands"); }

// Waits for the log or the index, but no longer than it is allowed, and then reads.
template <typename Reading, typename Done>
void ReadWithin(const std::shared_ptr<Reading>& reading, Duration wait, Alarms& alarms, Done done) {
  struct Waiting {
    std::mutex mutex;
    std::shared_ptr<Reading> reading;
    Done done;
  };
  const auto waiting = std::make_shared<Waiting>();
  const auto read = [waiting] {
    std::unique_lock lock(waiting->mutex);
    const std::shared_ptr<Reading> ready = std::exchange(waiting->reading, nullptr);
    lock.unlock();
    if (!ready) return;
    ready->StopWaiting();
    ready->Read(std::exchange(waiting->done, nullptr));
  };
  std::unique_lock lock(waiting->mutex);
  waiting->reading = reading;
  waiting->done = std::move(done);
  const bool waits = reading->Wait([&alarms, read] { alarms.After({}, read); });
  lock.unlock();
  waits ? alarms.After(wait, read) : read();
}

class PeerService {
 public:
  PeerService(const Services& services, const Directory& directory, Alarms& alarms, BucketContext& context)
      : services_(services), directory_(directory), alarms_(alarms), context_(context) {}

  void operator()(const Buffer& request, PeerAnswer done) const {
    if (const absl::Status refusal = Dispatch(request, done); !refusal.ok()) done(refusal);
  }

 private:
  absl::Status Dispatch(const Buffer& request, PeerAnswer& done) const {
    ByteReader reader(request.view());
    const auto call = static_cast<PeerCall>(reader.Read<std::uint8_t>());
    switch (call) {
      case PeerCall::kProduce:
        return Produce(request.Slice(reader.rest()), done);
      case PeerCall::kFetch:
        return Read(request.Slice(reader.rest()), done);
      case PeerCall::kSeek:
        return Seek(reader, done);
      case PeerCall::kRecall:
        return Recall(reader, done);
      case PeerCall::kQuery:
        return Answer(reader, request, done);
      case PeerCall::kControl:
        return Control(reader, done);
      case PeerCall::kSizes:
        return Sizes(reader, done);
      case PeerCall::kDelivered:
        return Count(reader, done);
      case PeerCall::kProbeBucket:
        return Probe(done);
    }
    return Error(ErrorCode::kUnsupported, "this node does not know call {} between nodes", static_cast<int>(call));
  }

  Hubs::Result Find(HubId id) const {
    Hubs::Result hub = services_.hubs.Find(id);
    return IsRetriable(hub.status()) ? NotSettled() : hub;
  }

  Hubs::Result FindOwned(HubId id, PartitionId partition) const {
    BRAID_ASSIGN_OR_RETURN(std::shared_ptr<Hub> hub, Find(id));
    BRAID_RETURN_IF_ERROR(hub->CheckOwned(partition));
    return hub;
  }

  // Once the partition is found to be served, it can only be lost. So the batches that are kNotOwner are the last.
  absl::Status Produce(const Buffer& body, PeerAnswer& done) const {
    BRAID_ASSIGN_OR_RETURN(ProduceRequest request, DecodeProduceRequest(body));
    BRAID_ASSIGN_OR_RETURN(const auto hub,
                           FindOwned(request.hub, request.entries.empty() ? 0 : request.entries.front().partition));
    Gather<absl::StatusOr<Appended>> gather(
        request.entries.size(), [done = std::move(done)](const ProduceReply& reply) mutable { done(Encode(reply)); });
    for (ProduceEntry& entry : request.entries) hub->Append(std::move(entry), gather.Next());
    return absl::OkStatus();
  }

  absl::Status Read(const Buffer& body, PeerAnswer& done) const {
    BRAID_ASSIGN_OR_RETURN(FetchRequest request, DecodeFetchRequest(body));
    BRAID_ASSIGN_OR_RETURN(const auto hub, Find(request.hub));
    const auto fetch = std::make_shared<Fetch>(hub, std::move(request.entries), request.bytes_max);
    fetch->LeaveCountingToCaller();
    Callback<FetchReply> answer = [done = std::move(done)](const FetchReply& reply) mutable {
      const absl::Status status = reply.empty() ? absl::OkStatus() : reply.front().batches.status();
      done(CodeOf(status) == ErrorCode::kNotOwner ? absl::StatusOr<OutgoingBytes>(status) : Encode(reply));
    };
    request.wait > Duration(0) ? ReadWithin(fetch, request.wait, alarms_, std::move(answer))
                               : fetch->Read(std::move(answer));
    return absl::OkStatus();
  }

  absl::Status Count(ByteReader& reader, PeerAnswer& done) const {
    const HubId id{reader.Read<std::uint64_t>()};
    const auto partition = reader.Read<PartitionId>();
    const auto events = reader.Read<std::uint64_t>();
    BRAID_ASSIGN_OR_RETURN(const auto hub, FindOwned(id, partition));
    CountDelivered(*hub, partition, events, reader.Read<std::uint64_t>());
    done(OutgoingBytes());
    return absl::OkStatus();
  }

  absl::Status Seek(ByteReader& reader, PeerAnswer& done) const {
    const HubId id{reader.Read<std::uint64_t>()};
    const auto partition = reader.Read<PartitionId>();
    BRAID_ASSIGN_OR_RETURN(const auto hub, FindOwned(id, partition));
    hub->log(partition).Seek(FromMicroseconds(reader.Read<std::int64_t>()),
                             [done = std::move(done)](const absl::StatusOr<Sequence>& found) mutable {
                               OutgoingBytes reply;
                               PutInteger<Sequence>(reply, found.value_or(0));
                               done(found.ok() ? absl::StatusOr<OutgoingBytes>(reply) : found.status());
                             });
    return absl::OkStatus();
  }

  absl::Status Recall(ByteReader& reader, PeerAnswer& done) const {
    BRAID_ASSIGN_OR_RETURN(const auto hub, Find(HubId{reader.Read<std::uint64_t>()}));
    BRAID_ASSIGN_OR_RETURN(
        const Recalled recalled,
        hub->Recall({reader.Read<std::int64_t>(), reader.Read<std::int16_t>(), reader.Read<std::int32_t>()}));
    OutgoingBytes reply;
    for (const auto& [partition, where] : recalled) {
      PutInteger<PartitionId>(reply, partition);
      PutInteger<Sequence>(reply, where.first);
      PutInteger<std::int64_t>(reply, Microseconds(where.enqueued));
    }
    done(std::move(reply));
    return absl::OkStatus();
  }

  // The asker joins the answers of several nodes, so each must be of just the partitions that it expects.
  absl::Status Answer(ByteReader& reader, const Buffer& body, PeerAnswer& done) const {
    const auto owners = reader.Read<std::uint64_t>();
    const auto version = reader.Read<std::uint64_t>();
    const auto readers = std::min(reader.Read<std::uint32_t>(), kReadersCountedMax);
    BRAID_ASSIGN_OR_RETURN(QueryRequest request,
                           DecodeQueryRequest(reader.ok() ? body.Slice(reader.rest()) : Buffer()));
    BRAID_ASSIGN_OR_RETURN(const auto hub, Find(request.hub));
    const std::uint64_t settled = directory_.SettledUnder(hub->id(), owners);
    const std::shared_ptr<HubKeys> keys = hub->keys().value_or(nullptr);
    const auto all_held = [&] {
      return std::ranges::all_of(directory_.Served(hub->id()),
                                 [&](PartitionId id) { return keys->partition(id).held(); });
    };
    if (settled == 0 || !keys || !all_held()) return NotSettled();
    const std::optional<std::string> key =
        request.queries.size() == 1 ? std::optional(request.queries.front().key) : std::nullopt;
    BRAID_ASSIGN_OR_RETURN(const auto query, Query::Start(*hub, std::move(request.queries), request.bytes_max));
    auto reply = [&directory = directory_, hub, keys, owners, settled, version, readers, key,
                  done = std::move(done)](const absl::StatusOr<QueryReply>& pages) mutable {
      if (!pages.ok() || directory.SettledUnder(hub->id(), owners) != settled) {
        done(pages.ok() ? NotSettled() : pages.status());
        return;
      }
      const bool single = key && pages->front().ok();
      if (single && readers > 1 && keys->HomeOf(*key).held()) {
        const PageLoad load = LoadOfPage(pages->front()->view());
        hub->heat()->CountQueries(
            std::vector(readers - 1, CountedQuery{*key, keys->HomeOf(*key).id(), load.events, load.bytes}));
      }
      const std::shared_ptr<const CopiedKeys> copied = hub->heat()->copied_keys();
      const bool hot = single && copied && copied->Find(*key) != nullptr;
      const bool same =
          single && (hot || !keys->HomeOf(*key).held()) && version != 0 && VersionOfPage(*pages->front()) == version;
      OutgoingBytes bytes;
      PutInteger<std::uint8_t>(bytes, same ? PeerPages::kSame : hot ? PeerPages::kHot : PeerPages::kPlain);
      if (!same) bytes.Append(Encode(*pages));
      done(std::move(bytes));
    };
    ReadWithin(query, request.wait, alarms_, Callback<absl::StatusOr<QueryReply>>(std::move(reply)));
    return absl::OkStatus();
  }

  absl::Status Control(ByteReader& reader, PeerAnswer& done) const {
    const std::string name(reader.Sized());
    BRAID_ASSIGN_OR_RETURN(json::object arguments, ParseJsonObject(reader.rest()));
    auto run = [&services = services_, principal = principal_, name, arguments = std::move(arguments),
                done = std::move(done)](const absl::Status& /*caught_up*/) mutable {
      const std::shared_ptr<Hub> hub = services.hubs.Lookup(JsonFields(arguments).String("hub", ""));
      if (const absl::Status owned = hub && name.starts_with("feed.") ? hub->CheckOwned(0) : absl::OkStatus();
          !owned.ok()) {
        done(owned);
        return;
      }
      RunOwnPart(services, name, arguments, {principal}, [done = std::move(done)](const ControlReply& reply) mutable {
        OutgoingBytes text;
        if (reply.ok()) text.Append(json::serialize(*reply));
        done(reply.ok() ? absl::StatusOr<OutgoingBytes>(std::move(text)) : reply.status());
      });
    };
    name == "group.heartbeat" ? run(absl::OkStatus()) : services_.hubs.cluster()->CatchUp(std::move(run));
    return absl::OkStatus();
  }

  absl::Status Sizes(ByteReader& reader, PeerAnswer& done) const {
    const HubId id{reader.Read<std::uint64_t>()};
    const KeyRange range{reader.Read<PartitionId>(), {reader.Read<std::uint64_t>(), reader.Read<std::uint64_t>()}};
    BRAID_ASSIGN_OR_RETURN(const auto hub, FindOwned(id, range.partition));
    BRAID_ASSIGN_OR_RETURN(const auto keys, hub->keys());
    const auto measure = [keys, range, end = FetchEntry{range.partition, hub->log(range.partition).bounds().next}]()
        -> absl::StatusOr<OutgoingBytes> {
      BRAID_RETURN_IF_ERROR(keys->AwaitIndex({&end, 1}, SteadyClock::now() + kSizesIndexWait));
      std::string sizes;
      BRAID_RETURN_IF_ERROR(VisitKeySizes(*keys, range, [&](std::string_view key, Tally size) {
        AppendSized(sizes, key);
        AppendVarint(sizes, size.bytes);
        AppendVarint(sizes, size.events);
      }));
      BRAID_RETURN_IF_ERROR(keys->CheckReached({&end, 1}));
      OutgoingBytes reply;
      reply.Append(sizes);
      return reply;
    };
    keys->context().scanner.Post([measure, done = std::move(done)]() mutable { done(measure()); });
    return absl::OkStatus();
  }

  absl::Status Probe(PeerAnswer& done) const {
    context_.readers.Post([&bucket = context_.bucket, done = std::move(done)]() mutable {
      const absl::Status reached = ProbeBucket(bucket);
      done(reached.ok() ? absl::StatusOr<OutgoingBytes>(OutgoingBytes()) : reached);
    });
    return absl::OkStatus();
  }

  const Services& services_;
  const Directory& directory_;
  Alarms& alarms_;
  BucketContext& context_;
  std::shared_ptr<const Principal> principal_ = std::make_shared<TrustedNode>();
};

}  // namespace

std::uint64_t VersionOfPage(const Buffer& page) { return StoreHash(page.view().substr(sizeof(std::uint32_t))) | 1; }

PeerHandler MakePeerService(const Services& services, const Directory& directory, Alarms& alarms,
                            BucketContext& context) {
  return PeerService(services, directory, alarms, context);
}

}  // namespace braid
