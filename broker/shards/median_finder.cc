#include "broker/shards/median_finder.h"

#include <algorithm>
#include <utility>

namespace braid {

void MedianFinder::Add(KeyPoint point, std::uint64_t bytes) {
  total_.bytes += bytes;
  ++total_.keys;
  Append({{point, point}, bytes, 1});
  while (runs_.size() > kRunsMax) {
    grain_ = std::max<std::uint64_t>(2 * grain_, 1);
    for (const Run& run : std::exchange(runs_, {})) Append(run);
  }
}

void MedianFinder::Append(const Run& run) {
  if (runs_.empty() || (runs_.back().span.last != run.span.first && runs_.back().bytes + run.bytes > grain_)) {
    runs_.push_back(run);
    return;
  }
  Run& last = runs_.back();
  last = {{last.span.first, run.span.last}, last.bytes + run.bytes, last.keys + run.keys};
}

std::optional<MedianFinder::Cut> MedianFinder::FindCut() const {
  const auto larger_half = [](const Cut& cut) { return std::max(cut.halves[0].bytes, cut.halves[1].bytes); };
  std::optional<Cut> best;
  ShardSize lower;
  for (std::size_t i = 1; i < runs_.size(); ++i) {
    const Run& before = runs_[i - 1];
    lower.bytes += before.bytes;
    lower.keys += before.keys;
    // Close against the heavier side, so that a huge key is left no room for new neighbours to split off again.
    const Cut cut{before.bytes > runs_[i].bytes ? before.span.last + 1 : runs_[i].span.first,
                  {lower, {total_.bytes - lower.bytes, total_.keys - lower.keys}}};
    if (!best || larger_half(cut) < larger_half(*best)) best = cut;
  }
  return best;
}

}  // namespace braid
