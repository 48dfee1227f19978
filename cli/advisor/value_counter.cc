#include "cli/advisor/value_counter.h"

#include <absl/strings/ascii.h>
#include <xxhash.h>

#include <algorithm>

namespace braid::cli {
namespace {

constexpr std::size_t kHeaviestValuesTracked = 1000;
constexpr std::size_t kFirstValuesKept = 3;
constexpr std::size_t kPlainSpellingsKept = 800;

}  // namespace

std::string PlainSpelling(std::string_view value) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({value.data(), value.size()}));
}

std::uint64_t ValueCounter::Sketches::Add(std::uint64_t hash, std::uint64_t count) {
  distinct.Add(hash);
  return heaviest.Add(hash, count).certain();
}

void ValueCounter::Add(std::string_view value) {
  const std::uint64_t hash = XXH3_64bits(value.data(), value.size());
  const std::uint64_t count = sketches_ ? sketches_->Add(hash, 1) : AddExactly(hash, value);
  if (count <= counts_.top_count) return;
  counts_.top_count = count;
  counts_.top_value = value;
}

std::uint64_t ValueCounter::AddExactly(std::uint64_t hash, std::string_view value) {
  const std::uint64_t count = ++exact_[hash];
  if (count > 1) return count;
  if (++counts_.distinct <= kFirstValuesKept) counts_.first_values.emplace_back(value);
  if (counts_.lookalike.empty()) CheckForLookalike(value);
  if (exact_.size() <= budget_->each_min) return count;
  if (exact_.size() > budget_->each_max || budget_->shared == 0) {
    StartSketches();
  } else {
    --budget_->shared;
  }
  return count;
}

void ValueCounter::CheckForLookalike(std::string_view value) {
  const std::string plain = PlainSpelling(value);
  const std::uint64_t hash = XXH3_64bits(plain.data(), plain.size());
  if (plain_spellings_.contains(hash)) counts_.lookalike = value;
  if (plain_spellings_.size() < kPlainSpellingsKept) plain_spellings_.insert(hash);
}

void ValueCounter::StartSketches() {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> by_count;
  by_count.reserve(exact_.size());
  for (const auto& [hash, count] : exact_) by_count.emplace_back(count, hash);
  // The heaviest go in last, so that they stay; and the map's own order differs from run to run.
  std::ranges::sort(by_count);
  sketches_.emplace(DistinctSketch(), SpaceSaving<std::uint64_t>(kHeaviestValuesTracked));
  for (const auto& [count, hash] : by_count) sketches_->Add(hash, count);
  budget_->shared += exact_.size() - 1 - budget_->each_min;  // The last value took nothing.
  decltype(exact_)().swap(exact_);
}

ValueCounts ValueCounter::counts() const {
  ValueCounts counts = counts_;
  if (sketches_) {
    counts.estimated = true;
    counts.distinct = std::clamp(sketches_->distinct.Estimate(), counts.distinct, sketches_->heaviest.total());
  }
  return counts;
}

}  // namespace braid::cli
