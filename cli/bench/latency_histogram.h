#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace braid::cli {

// Any number of latencies in 60 KB. Quantiles are within 0.4% of the truth, and the maximum is exact. For one thread.
class LatencyHistogram {
 public:
  LatencyHistogram();

  void Record(std::chrono::nanoseconds latency);
  void Merge(const LatencyHistogram& other);

  // The least latency that is not exceeded by `share` (from 0 to 1) of those recorded. Zero if there are none.
  std::chrono::nanoseconds Quantile(double share) const;
  std::chrono::nanoseconds max() const { return max_; }
  std::uint64_t count() const { return count_; }

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  std::chrono::nanoseconds max_{0};
};

}  // namespace braid::cli
