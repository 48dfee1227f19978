// What a hub's directory holds at start.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "broker/log/segment.h"

namespace braid {

struct FoundPartition {
  std::vector<std::shared_ptr<Segment>> segments;  // In order.
  Sequence start = 0;                              // Of the last trim.
  // For a salvage: recovery then leaves all of the events in sealed segments, and the log's end at least here.
  std::optional<Sequence> seal_at;
};

// What each partition has. First removes what retention or compaction was about to, and puts an empty file
// where a lost segment would otherwise go unnoticed.
absl::StatusOr<std::vector<FoundPartition>> FindSegments(LogContext& context, HubId hub, const HubSettings& settings);

}  // namespace braid
