// A hub's heat at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "braid/types.h"

namespace braid {

// Of writes or of reads, in one key or one partition.
struct HeatLevel {
  double weight = 0;  // The decayed count, from samples. Shares are ratios of these.
  double rate = 0;    // These three are a second: writes or queries, and what they carried.
  double events = 0;
  double bytes = 0;
  bool hot = false;
};

struct KeyHeat {
  std::string key;
  PartitionId partition = 0;
  HeatLevel level;
};

struct FlowView {
  std::vector<KeyHeat> keys;  // Heaviest first. Each has only what was counted since it entered the sketch.
  std::vector<HeatLevel> partitions;
  HeatLevel elsewhere;  // Of the partitions that other nodes have. Only writes are known.
};

struct CopyCounts {
  std::vector<std::uint64_t> copy_reads;
  std::uint64_t store_reads = 0;
};

struct HeatView {
  FlowView writes;
  FlowView reads;
  std::map<std::string, CopyCounts> copies;  // By key.
};

}  // namespace braid
