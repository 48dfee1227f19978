#include "broker/log/partition_cut.h"

#include "broker/log/local_partition.h"

namespace braid {

PartitionCut LocalPartition::Cut() const {
  const std::lock_guard lock(mutex_);
  PartitionCut cut{hub_, id_, settings_, start_, BoundsLocked().first, next_};
  cut.segments.reserve(segments_.size());
  for (const std::shared_ptr<Segment>& segment : segments_) {
    if (!cut.segments.empty()) cut.segments.back().next = segment->id().first;
    cut.segments.push_back({segment->id(), segment->bytes(), next_});
  }
  if (segments_.empty()) return cut;
  segments_.back()->WithIndex([&](const SegmentIndex& index) {
    MarkCursor cursor;
    cut.last_index = EncodeMark(segments_.back()->salt(), cursor, index, producers_.Encode());
  });
  return cut;
}

}  // namespace braid
