// LocalPartition's background work: marks, and removing segments.
#include <algorithm>
#include <utility>

#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kRemovedAtOnceMax = 128;  // So that marks are not kept waiting.

// Retention and compaction take whole segments, so one stays active for only a part of their times.
Duration SegmentAgeMax(const HubSettings& settings) {
  constexpr Duration kShortestForCompaction = std::chrono::seconds(10);
  Duration age = std::chrono::days(7);
  if (settings.retention) age = std::min(age, *settings.retention / kSegmentsPerRetention);
  if (!settings.compact_after) return age;
  return std::min(age, std::max(*settings.compact_after / kSegmentsPerRetention, kShortestForCompaction));
}

}  // namespace

absl::Status LocalPartition::Mark() {
  const absl::Status marked = WriteMark(false);
  if (!marked.ok() && context_.health().ok()) {
    context_.options().warn(fmt::format("{}; the index will be written later, or rebuilt", MessageOf(marked)));
  }
  return context_.health();
}

absl::Status LocalPartition::WriteMark(bool sync_index) {
  const std::lock_guard marking(mark_mutex_);
  std::unique_lock lock(mutex_);
  if (segments_.empty() || !closed_.ok()) return absl::OkStatus();
  const std::shared_ptr<Segment> segment = segments_.back();
  const FilePosition bytes = segment->bytes();
  if (bytes == marked_bytes_ && !sync_index) return absl::OkStatus();
  MarkCursor cursor = mark_cursor_;
  if (cursor.file_bytes == 0) producers_.ForgetIdle(context_.options().clock());
  const std::string producers = producers_.Save(cursor.file_bytes == 0 || last_mark_failed_);
  std::string mark;
  segment->WithIndex([&](SegmentIndex& index) { mark = EncodeMark(segment->salt(), cursor, index, producers); });
  lock.unlock();

  if (bytes != marked_bytes_) BRAID_RETURN_IF_ERROR(segment->Sync());
  marked_bytes_ = bytes;
  absl::Status saved = segment->WriteIndexFile(mark_cursor_.file_bytes, mark, sync_index);
  last_mark_failed_ = !saved.ok();
  if (saved.ok()) mark_cursor_ = cursor;
  lock.lock();
  durable_bytes_ = std::max(durable_bytes_, bytes);
  return saved;
}

// Asks for a new segment if the active one is old, full or trimmed away.
void LocalPartition::RollIfDue(Timestamp now) {
  const std::lock_guard lock(mutex_);
  if (segments_.empty() || !closed_.ok()) return;
  segments_.back()->WithIndex([&](const SegmentIndex& index) {
    if (index.entries.empty()) return;
    roll_wanted_ = now - index.entries.front().enqueued >= SegmentAgeMax(*settings_) ||
                   index.bytes >= SegmentBytesMax() || start_ == next_;
  });
  if (roll_wanted_) ScheduleRound();
}

// How many of the first segments meet the rule, or have been trimmed away.
absl::StatusOr<std::size_t> LocalPartition::CountOld(const AgeRule& rule, Timestamp now, std::size_t count_max) {
  std::unique_lock lock(mutex_);
  if (!closed_.ok()) return 0;
  std::size_t count = 0;
  for (std::uint64_t removed = 0; count + 1 < segments_.size() && count < count_max; ++count) {
    const std::shared_ptr<Segment> segment = segments_[count];
    removed += segment->bytes();
    if (segments_[count + 1]->id().first <= start_) continue;
    if (rule.compacted && segment->id().first < compacted_) continue;
    if (rule.bytes_after && bytes_ >= removed + *rule.bytes_after) continue;
    if (!rule.age) break;
    lock.unlock();
    BRAID_ASSIGN_OR_RETURN(const Timestamp last_enqueued, segment->LastEnqueued());
    lock.lock();
    if (std::chrono::floor<Duration>(now - last_enqueued) < *rule.age) break;
  }
  return count;
}

absl::StatusOr<std::size_t> LocalPartition::ApplyRetention() {
  const Timestamp now = context_.options().clock();
  RollIfDue(now);
  if (table_) return 0;
  const std::unique_lock compacting(compaction_mutex_, std::try_to_lock);
  if (!compacting) return 0;  // A pass can take minutes, and marks cannot wait for that.
  const std::shared_ptr<const HubSettings> hub = settings();
  BRAID_ASSIGN_OR_RETURN(const std::size_t count,
                         CountOld({hub->retention, hub->retention_bytes}, now, kRemovedAtOnceMax));
  if (count == 0) return count;
  // On a disk too full even for a mark, removing segments comes first, and makes the room.
  const absl::Status saved = SaveProducers();
  if (CodeOf(saved) != ErrorCode::kDiskFull) BRAID_RETURN_IF_ERROR(saved);
  for (std::size_t i = 0; i < count; ++i) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Segment> segment = segments_.front();
    segments_.erase(segments_.begin());
    bytes_ -= std::min<std::uint64_t>(bytes_, segment->bytes());
    lock.unlock();
    // One at a time, so that a power cut cannot bring back a segment without those after it.
    BRAID_RETURN_IF_ERROR(context_.HaltOnError(segment->RemoveFiles()));
    BRAID_RETURN_IF_ERROR(context_.SyncDirectory(HubDirectory(hub_)));
  }
  if (!saved.ok()) BRAID_RETURN_IF_ERROR(SaveProducers());
  return count;
}

// Makes the active segment's index durable, so that the producers are remembered without the segments before it.
absl::Status LocalPartition::SaveProducers() {
  BRAID_RETURN_IF_ERROR(WriteMark(true));
  return context_.SyncDirectory(HubDirectory(hub_));
}

absl::Status LocalPartition::RemoveFiles() {
  const std::lock_guard compacting(compaction_mutex_);
  const std::lock_guard trimming(trim_mutex_);
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Segment>> segments = std::exchange(segments_, {});
  lock.unlock();
  for (const std::shared_ptr<Segment>& segment : segments) BRAID_RETURN_IF_ERROR(segment->RemoveFiles());
  return absl::OkStatus();
}

}  // namespace braid
