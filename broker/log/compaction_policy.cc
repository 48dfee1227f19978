#include "broker/log/compaction_policy.h"

#include <algorithm>

#include "protocol/units.h"

namespace braid {
namespace {

// A pass reads all of the clean part, so it waits for a dirty part of half that size.
constexpr std::uint64_t kCleanPerDirty = 2;
// A clean part that is this small is compacted for any change.
constexpr std::uint64_t kSmallCleanBytes = 256 * kKiB;
// Passes that new bytes have not paid for go no faster than this.
constexpr std::uint64_t kUnpaidBytesPerSecond = 2 * kMiB;
constexpr std::ptrdiff_t kSmallFreshSegmentsMax = 32;

bool WholePassIsDue(std::span<const SegmentMeasure> segments, Duration rested, bool tombstones_due) {
  SegmentMeasure clean;
  SegmentMeasure dirty;
  for (const SegmentMeasure& segment : segments) {
    SegmentMeasure& sum = segment.clean ? clean : dirty;
    sum.bytes += segment.bytes;
    sum.records += segment.records;
  }
  if (dirty.bytes * kCleanPerDirty >= clean.bytes) return true;
  // Records count as well as bytes, since a delete is much smaller than the row that it frees.
  const bool worthwhile =
      tombstones_due || clean.bytes <= kSmallCleanBytes || dirty.records * kCleanPerDirty >= clean.records;
  return worthwhile && rested >= Duration(std::chrono::seconds(clean.bytes)) / kUnpaidBytesPerSecond;
}

// While they wait for a whole pass, small segments are merged among themselves. An earlier merge is taken in only by
// one of at least half its size, so both their number and the copies of each byte grow as a logarithm.
std::optional<CompactionPlan> PlanMerge(std::span<const SegmentMeasure> segments, std::uint64_t segment_bytes) {
  const auto small = [&](const SegmentMeasure& segment) { return segment.bytes < segment_bytes / 2; };
  const auto waiting = std::ranges::count_if(segments, [&](const auto& each) { return each.fresh && small(each); });
  if (waiting < kSmallFreshSegmentsMax) return std::nullopt;
  std::size_t start = segments.size();
  for (std::uint64_t bytes = 0; start > 0; bytes += segments[--start].bytes) {
    const SegmentMeasure& earlier = segments[start - 1];
    if (!earlier.fresh && (earlier.clean || !small(earlier) || earlier.bytes > 2 * bytes)) break;
  }
  return CompactionPlan{start};
}

}  // namespace

std::optional<CompactionPlan> PlanCompaction(std::span<const SegmentMeasure> segments, Duration rested,
                                             std::uint64_t segment_bytes, bool tombstones_due) {
  if (segments.empty() || (segments.back().clean && !tombstones_due)) return std::nullopt;
  return WholePassIsDue(segments, rested, tombstones_due) ? CompactionPlan() : PlanMerge(segments, segment_bytes);
}

}  // namespace braid
