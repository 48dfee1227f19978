// The clock of deadlines and pauses, which setting the system's time does not move.
#pragma once

#include <chrono>

namespace braid {

using SteadyClock = std::chrono::steady_clock;
using SteadyTime = SteadyClock::time_point;

}  // namespace braid
