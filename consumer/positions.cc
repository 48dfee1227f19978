#include "consumer/positions.h"

#include <algorithm>

#include "protocol/client/replies.h"

namespace braid::sdk {

absl::Status CheckPosition(const Position& position) {
  if (position.kind != Position::Kind::kSequence || position.sequence >= 0) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument, "cannot read from sequence {}: sequences start at 0", position.sequence);
}

absl::StatusOr<HubInfo> DescribeHub(Client& client, std::string_view hub) {
  return ReadReply(client.Call("hub.show", {{"hub", hub}}), [](const JsonFields& fields) -> absl::StatusOr<HubInfo> {
    BRAID_ASSIGN_OR_RETURN(HubInfo info, ReadHub(fields));
    if (info.partitions.size() != info.settings.partitions) return Error(ErrorCode::kMalformed, "it lacks partitions");
    std::ranges::sort(info.partitions, {}, &PartitionInfo::id);
    return info;
  });
}

absl::StatusOr<std::vector<Cursors::Start>> ResolvePosition(Client& client, const HubInfo& hub,
                                                            const Position& position) {
  std::vector<Cursors::Start> starts;
  for (const PartitionInfo& partition : hub.partitions) {
    Cursors::Start& start = starts.emplace_back();
    start.position = start.end = partition.next;
    if (position.kind == Position::Kind::kEarliest) {
      start.position = partition.first;
      start.start_max = partition.next;
    }
    if (position.kind == Position::Kind::kSequence) start.position = position.sequence;
  }
  if (position.kind != Position::Kind::kTime) return starts;
  const json::object arguments{{"hub", hub.settings.name},
                               {"time_us", std::max<std::int64_t>(Microseconds(position.time), 0)}};
  BRAID_ASSIGN_OR_RETURN(const auto found, ReadReply(client.Call("hub.seek", arguments), ReadSeek));
  for (const auto& [partition, sequence] : found) {
    if (partition < starts.size()) starts[partition].position = sequence;
  }
  return starts;
}

}  // namespace braid::sdk
