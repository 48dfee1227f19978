// A node's heat, with a clock that moves only when told.
#pragma once

#include <fmt/format.h>

#include <atomic>

#include "broker/heat/heat.h"
#include "broker/heat/heat_view.h"
#include "tests/support/testing.h"

namespace braid::testing {

struct HeatRig {
  explicit HeatRig(HeatOptions options = {})
      : heat(options, 5, [this] { return SteadyTime(Duration(milliseconds.load())); }) {}

  void Pass(Duration time) {
    milliseconds += time.count();
    heat.Tick();
  }

  std::atomic<std::int64_t> milliseconds = 0;
  Heat heat;
};

inline std::vector<std::string> HotKeysOf(const FlowView& flow) {
  std::vector<std::string> hot;
  for (const KeyHeat& each : flow.keys) {
    if (each.level.hot) hot.push_back(each.key);
  }
  return hot;
}

}  // namespace braid::testing
