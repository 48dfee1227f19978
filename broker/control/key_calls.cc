#include "broker/control/call.h"
#include "broker/control/heat_report.h"
#include "protocol/error.h"
#include "protocol/load_json.h"

namespace braid {
namespace {

constexpr std::int64_t kTopKeysDefault = 10;

json::object LargestKeysToJson(const LargestKeys& largest, const HeatReport& heat) {
  json::object reply{
      {"key_count", largest.key_count}, {"bytes", largest.total.bytes}, {"events", largest.total.events}};
  std::vector<RankedKey> keys;
  for (const MeasuredKey& each : largest.keys) {
    RankedKey& key = keys.emplace_back(heat.Describe(each.key, each.partition, KeyMeasure::kBytes));
    key.share =
        static_cast<double>(each.size.bytes) / static_cast<double>(std::max<std::uint64_t>(largest.total.bytes, 1));
    key.bytes = each.size.bytes;
    key.events = each.size.events;
  }
  reply["keys"] = RankedKeysToJson(keys);
  return reply;
}

absl::Status ReplyWithLargest(ControlCall& call, const Hub& hub, std::vector<KeyRange> ranges, std::size_t count) {
  BRAID_ASSIGN_OR_RETURN(const auto keys, hub.keys());
  auto to_json = [heat = HeatReport(call.services, hub)](const LargestKeys& largest) {
    return LargestKeysToJson(largest, heat);
  };
  FindLargestKeys(keys, std::move(ranges), count, call.ReplyWith<LargestKeys>(std::move(to_json)));
  return absl::OkStatus();
}

// Heat is shown even when the index cannot give the keys' sizes.
void ReplyWithBusiest(ControlCall& call, const Hub& hub, KeyRanking ranking) {
  using Measured = absl::StatusOr<std::vector<MeasuredKey>>;
  std::vector<MeasuredKey> wanted;
  wanted.reserve(ranking.keys.size());
  for (const RankedKey& key : ranking.keys) wanted.push_back({key.key, key.partition});
  auto reply = [ranking = std::move(ranking), done = std::move(call.done)](const Measured& measured) mutable {
    for (std::size_t i = 0; measured.ok() && i < measured->size(); ++i) {
      ranking.keys[i].bytes = (*measured)[i].size.bytes;
      ranking.keys[i].events = (*measured)[i].size.events;
    }
    done(json::object{{"rate", ranking.rate}, {"keys", RankedKeysToJson(ranking.keys)}});
  };
  if (const auto keys = hub.keys(); keys.ok()) {
    MeasureKeys(*keys, std::move(wanted), std::move(reply));
  } else {
    reply(keys.status());
  }
}

absl::Status TopKeys(ControlCall& call) {
  const std::string measure = call.arguments.String("by");
  const std::int64_t count = call.arguments.InRange("limit", 1, kLargestKeysMax, kTopKeysDefault);
  const std::optional<ShardId> shard = call.arguments.OptionalInteger<ShardId>("shard");
  const bool one_partition = call.arguments.Has("partition");
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  BRAID_ASSIGN_OR_RETURN(const KeyMeasure by, ParseKeyMeasure(measure));
  BRAID_ASSIGN_OR_RETURN(const std::vector<PartitionId> partitions, call.ChosenPartitions(*hub));
  if (shard && (one_partition || by != KeyMeasure::kBytes)) {
    return Error(ErrorCode::kInvalidArgument, "a shard's keys are ranked by 'bytes', and without a partition");
  }
  if (by == KeyMeasure::kBytes) {
    std::vector<KeyRange> ranges(partitions.size());
    std::ranges::transform(partitions, ranges.begin(), [](PartitionId partition) { return KeyRange{partition}; });
    if (shard) {
      BRAID_ASSIGN_OR_RETURN(ranges, hub->shards()->RangesOf(*shard));
    }
    return ReplyWithLargest(call, *hub, std::move(ranges), count);
  }
  if (!hub->heat()->tracked()) {
    return Error(ErrorCode::kInvalidArgument,
                 "this broker does not track {}, since heat.track is false; keys can still be ranked by bytes",
                 NameOf(by));
  }
  const auto partition = one_partition ? std::optional(partitions.front()) : std::nullopt;
  ReplyWithBusiest(call, *hub, HeatReport(call.services, *hub).Busiest(by, partition, count));
  return absl::OkStatus();
}

}  // namespace

std::vector<CallDefinition> KeyCalls() {
  return {{"keys.top", Right::kListen, {"hub", "by", "limit", "partition", "shard"}, TopKeys}};
}

}  // namespace braid
