#include "broker/control/call.h"
#include "protocol/error.h"
#include "protocol/load_json.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::int64_t kTopKeysDefault = 10;

json::object LargestKeysToJson(const LargestKeys& largest) {
  json::object reply{
      {"key_count", largest.key_count}, {"bytes", largest.total.bytes}, {"events", largest.total.events}};
  std::vector<RankedKey> keys;
  for (const MeasuredKey& each : largest.keys) {
    keys.push_back(
        {each.key, each.partition,
         static_cast<double>(each.size.bytes) / static_cast<double>(std::max<std::uint64_t>(largest.total.bytes, 1)),
         each.size.bytes, each.size.events});
  }
  reply["keys"] = RankedKeysToJson(keys);
  return reply;
}

absl::Status TopKeys(ControlCall& call) {
  const std::string by = call.arguments.String("by");
  const std::int64_t count = call.arguments.InRange("limit", 1, kLargestKeysMax, kTopKeysDefault);
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  if (by != "bytes") return Error(ErrorCode::kInvalidArgument, "keys cannot be ranked by {}; use 'bytes'", Quote(by));
  BRAID_ASSIGN_OR_RETURN(const std::vector<PartitionId> partitions, call.ChosenPartitions(*hub));
  BRAID_ASSIGN_OR_RETURN(const auto keys, hub->keys());
  std::vector<KeyRange> ranges;
  for (const PartitionId partition : partitions) ranges.push_back({partition});
  FindLargestKeys(keys, std::move(ranges), count, call.ReplyWith<LargestKeys>(LargestKeysToJson));
  return absl::OkStatus();
}

}  // namespace

std::vector<CallDefinition> KeyCalls() { return {{"keys.top", {"hub", "by", "limit", "partition"}, TopKeys}}; }

}  // namespace braid
