// What a hub's directory holds at start.
#pragma once

#include <memory>
#include <vector>

#include "broker/log/segment.h"

namespace braid {

// Each partition's segments, in order. First removes what retention or compaction was about to, and puts an empty file
// where a lost segment would otherwise go unnoticed.
absl::StatusOr<std::vector<std::vector<std::shared_ptr<Segment>>>> FindSegments(LogContext& context, HubId hub,
                                                                                const HubSettings& settings);

}  // namespace braid
