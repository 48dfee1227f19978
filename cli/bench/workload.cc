#include "cli/bench/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace braid::cli {
namespace {

// SplitMix64's value at this position.
std::uint64_t Scramble(std::uint64_t position) {
  std::uint64_t bits = (position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace

Workload::Workload(const WorkloadOptions& options) : options_(options), blank_body_(options.size, '\0') {
  for (std::size_t i = 0; i < blank_body_.size(); ++i) blank_body_[i] = static_cast<char>(Scramble(i));
  if (options.keys == 0) return;
  const std::size_t digits = fmt::formatted_size("{}", options.keys - 1);
  for (std::uint32_t key = 0; key < options.keys; ++key) {
    fmt::format_to(std::back_inserter(key_texts_), "key-{:0{}}", key, digits);
  }
  key_width_ = key_texts_.size() / options.keys;
  if (options.skew > 0) BuildSkewTable();
}

void Workload::BuildSkewTable() {
  std::vector<double> heights(options_.keys);
  for (std::uint32_t key = 0; key < options_.keys; ++key) heights[key] = std::pow(key + 1.0, -options_.skew);
  const double mean = std::accumulate(heights.begin(), heights.end(), 0.0) / options_.keys;

  skew_table_.resize(options_.keys);
  std::vector<std::uint32_t> short_keys;
  std::vector<std::uint32_t> tall_keys;
  for (std::uint32_t key = 0; key < options_.keys; ++key) {
    skew_table_[key].other = key;
    heights[key] /= mean;
    (heights[key] < 1 ? short_keys : tall_keys).push_back(key);
  }
  while (!short_keys.empty() && !tall_keys.empty()) {
    const std::uint32_t filled = short_keys.back();
    const std::uint32_t giver = tall_keys.back();
    short_keys.pop_back();
    skew_table_[filled] = {static_cast<std::uint32_t>(std::max(heights[filled], 0.0) * UINT32_MAX), giver};
    heights[giver] -= 1 - heights[filled];
    if (heights[giver] < 1) {
      tall_keys.pop_back();
      short_keys.push_back(giver);
    }
  }
}

EventStamp Workload::StampFor(std::uint32_t producer, std::uint64_t number) const {
  const std::uint64_t bits = Scramble((std::uint64_t{producer} << 48) | number);
  auto key = static_cast<std::uint32_t>(((bits >> 32) * options_.keys) >> 32);
  if (!skew_table_.empty() && static_cast<std::uint32_t>(bits) >= skew_table_[key].threshold) {
    key = skew_table_[key].other;
  }
  return {.run = options_.run, .key = key, .producer = producer, .number = number};
}

}  // namespace braid::cli
