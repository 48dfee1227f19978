// Where to cut a shard, from one pass over its keys and in bounded memory.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "broker/shards/shard.h"

namespace braid {

class MedianFinder {
 public:
  // The cut is exact among this many keys. Among more, it may be off by a 250th of their bytes.
  static constexpr std::size_t kRunsMax = 2048;

  struct Cut {
    KeyPoint point;  // The first of the upper half.
    std::array<ShardSize, 2> halves;
  };

  // In order of point.
  void Add(KeyPoint point, std::uint64_t bytes);

  const ShardSize& total() const { return total_; }
  // Each half has a key. Nothing if all are at one point.
  std::optional<Cut> FindCut() const;

 private:
  // Neighbouring keys. One of more than `grain_` bytes has a single point.
  struct Run {
    KeySpan span;
    std::uint64_t bytes = 0;
    std::uint64_t keys = 0;
  };

  void Append(const Run& run);

  std::vector<Run> runs_;
  std::uint64_t grain_ = 0;
  ShardSize total_;
};

}  // namespace braid
