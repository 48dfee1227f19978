#pragma once

#include <cstdint>
#include <optional>

#include "protocol/steady_time.h"
#include "protocol/units.h"

namespace braid {

struct HeatOptions {
  bool track = true;
  Duration half_life = std::chrono::minutes(1);

  // A key is hot with this share of its hub's writes or queries, at this many a second.
  std::uint64_t hot_percent = 10;
  std::uint64_t hot_writes = 100;
  std::uint64_t hot_reads = 10;

  std::optional<std::uint64_t> copies;  // Of a hot read. If empty, one for each network thread.
  std::uint64_t copy_memory = 64 * kMiB;
  // For all hubs' full-sized sketches, long keys and write clocks. A hub that finds it spent makes do with small ones.
  std::uint64_t sketch_memory = 64 * kMiB;
};

}  // namespace braid
