#pragma once

#include <vector>

#include "braid/keys.h"
#include "broker/log/partition_log.h"

namespace braid {

struct EventCondition {
  std::uint32_t index = 0;  // Within its batch.
  RowCondition condition;
};

// A batch that has been admitted, so that each event has the key and sort key that the hub gives it.
struct KeyedAppend {
  AppendRequest request;
  std::uint64_t inflated_bytes = 0;        // No less than it can add to its keys.
  std::vector<EventCondition> conditions;  // In order.
  Callback<absl::StatusOr<Appended>> done;
};

}  // namespace braid
