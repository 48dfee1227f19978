#include "cli/bench/latency_histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace braid::cli {
namespace {

// A bucket holds the values that agree in their highest bit and this many after it.
constexpr unsigned kPrecisionBits = 7;

std::size_t BucketOf(std::uint64_t value) {
  const auto dropped = static_cast<std::size_t>(std::bit_width(value >> (kPrecisionBits + 1)));
  return (dropped << kPrecisionBits) + (value >> dropped);
}

std::uint64_t MiddleOf(std::size_t bucket) {
  const std::size_t dropped = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  return ((bucket - (dropped << kPrecisionBits)) << dropped) + ((std::uint64_t{1} << dropped) / 2);
}

}  // namespace

LatencyHistogram::LatencyHistogram() : buckets_(BucketOf(INT64_MAX) + 1) {}

void LatencyHistogram::Record(std::chrono::nanoseconds latency) {
  ++buckets_[BucketOf(std::max<std::int64_t>(latency.count(), 0))];
  ++count_;
  max_ = std::max(max_, latency);
}

void LatencyHistogram::Merge(const LatencyHistogram& other) {
  for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

std::chrono::nanoseconds LatencyHistogram::Quantile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::max(1.0, std::ceil(share * static_cast<double>(count_))));
  std::uint64_t so_far = 0;
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    so_far += buckets_[i];
    if (so_far >= rank) return std::min(max_, std::chrono::nanoseconds(MiddleOf(i)));
  }
  return max_;
}

}  // namespace braid::cli
