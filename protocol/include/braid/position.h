#pragma once

#include <cstdint>

#include "braid/types.h"

namespace braid {

// A place in a partition.
struct Position {
  enum class Kind : std::uint8_t { kEarliest, kLatest, kSequence, kTime };

  // The oldest event that is retained.
  static Position Earliest() { return {}; }
  // The next event to be written.
  static Position Latest() { return {.kind = Kind::kLatest}; }
  static Position AtSequence(Sequence sequence) { return {.kind = Kind::kSequence, .sequence = sequence}; }
  // The first event enqueued at or after `time`, or the end if there is none yet.
  static Position AtTime(Timestamp time) { return {.kind = Kind::kTime, .time = time}; }

  Kind kind = Kind::kEarliest;
  Sequence sequence = 0;
  Timestamp time;

  friend bool operator==(const Position&, const Position&) = default;
};

}  // namespace braid
