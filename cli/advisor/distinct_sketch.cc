#include "cli/advisor/distinct_sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace braid::cli {
namespace {

constexpr int kRegisterBits = 14;
constexpr std::size_t kRegisters = std::size_t{1} << kRegisterBits;

// Ertl's series for what empty registers add to the sum. With it, one formula serves small counts and large.
double WeightOfEmptyRegisters(double empty_share) {
  double sum = empty_share;
  double power = empty_share;
  for (double factor = 1, before = -1; sum != before; factor *= 2) {
    before = sum;
    power *= power;
    sum += power * factor;
  }
  return sum * kRegisters;
}

}  // namespace

DistinctSketch::DistinctSketch() : ranks_(kRegisters) {}

void DistinctSketch::Add(std::uint64_t hash) {
  std::uint8_t& rank = ranks_[hash % kRegisters];
  rank = std::max<std::uint8_t>(rank, std::countl_zero(hash | (kRegisters - 1)) + 1);
}

std::uint64_t DistinctSketch::Estimate() const {
  const auto empty = static_cast<double>(std::ranges::count(ranks_, 0));
  if (empty == kRegisters) return 0;
  double sum = WeightOfEmptyRegisters(empty / kRegisters);
  for (const std::uint8_t rank : ranks_) sum += rank == 0 ? 0 : std::ldexp(1.0, -rank);
  return std::llround(kRegisters * kRegisters / (2 * std::numbers::ln2 * sum));
}

}  // namespace braid::cli
