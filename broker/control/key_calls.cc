#include <absl/strings/escaping.h>

#include "broker/control/call.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::int64_t kTopKeysDefault = 10;

json::object LargestKeysToJson(const LargestKeys& largest) {
  json::object reply{
      {"key_count", largest.key_count}, {"bytes", largest.total.bytes}, {"events", largest.total.events}};
  json::array& keys = reply["keys"].emplace_array();
  for (const MeasuredKey& each : largest.keys) {
    const bool text = IsUtf8(each.key);
    keys.push_back(json::object{{text ? "key" : "key_base64", text ? each.key : absl::Base64Escape(each.key)},
                                {"partition", each.partition},
                                {"bytes", each.size.bytes},
                                {"events", each.size.events},
                                {"share", static_cast<double>(each.size.bytes) /
                                              static_cast<double>(std::max<std::uint64_t>(largest.total.bytes, 1))}});
  }
  return reply;
}

absl::Status TopKeys(ControlCall& call) {
  const std::string by = call.arguments.String("by");
  const std::int64_t count = call.arguments.InRange("limit", 1, kLargestKeysMax, kTopKeysDefault);
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  if (by != "bytes") return Error(ErrorCode::kInvalidArgument, "keys cannot be ranked by {}; use 'bytes'", Quote(by));
  BRAID_ASSIGN_OR_RETURN(const std::vector<PartitionId> partitions, call.ChosenPartitions(*hub));
  BRAID_ASSIGN_OR_RETURN(const auto keys, hub->keys());
  keys->FindLargest(partitions, count, call.ReplyWith<LargestKeys>(LargestKeysToJson));
  return absl::OkStatus();
}

}  // namespace

std::vector<CallDefinition> KeyCalls() { return {{"keys.top", {"hub", "by", "limit", "partition"}, TopKeys}}; }

}  // namespace braid
