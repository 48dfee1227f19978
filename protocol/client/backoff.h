#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "braid/types.h"

namespace braid::sdk {

// Pauses between attempts: none at first, then doubling from 10 ms to a second.
class Backoff {
 public:
  Duration Next() { return std::exchange(next_, std::clamp(next_ * 2, kPauseMin, kPauseMax)); }
  void Reset() { next_ = {}; }

 private:
  static constexpr Duration kPauseMin{10};
  static constexpr Duration kPauseMax = std::chrono::seconds(1);

  Duration next_{};
};

}  // namespace braid::sdk
