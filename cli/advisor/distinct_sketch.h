#pragma once

#include <cstdint>
#include <vector>

namespace braid::cli {

// Estimates how many different hashes it was given, in 16 KiB, with a standard error of 0.8%: HyperLogLog.
class DistinctSketch {
 public:
  DistinctSketch();

  // Every bit of `hash` must be well mixed.
  void Add(std::uint64_t hash);
  std::uint64_t Estimate() const;

 private:
  std::vector<std::uint8_t> ranks_;
};

}  // namespace braid::cli
