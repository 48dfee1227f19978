// LocalPartition's background work: marks, and removing segments.
#include <algorithm>
#include <utility>

#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kRemovedAtOnceMax = 128;  // So that marks are not kept waiting.

// Retention removes whole segments, so one stays active for only a part of the retention.
Duration SegmentAgeMax(const HubSettings& settings) {
  constexpr Duration kLongest = std::chrono::days(7);
  return settings.retention ? std::min(*settings.retention / 8, kLongest) : kLongest;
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

// Asks for a new segment if the active one is old or full.
void LocalPartition::RollIfDue(Timestamp now) {
  const std::lock_guard lock(mutex_);
  if (segments_.empty() || !closed_.ok()) return;
  segments_.back()->WithIndex([&](const SegmentIndex& index) {
    if (index.entries.empty()) return;
    roll_wanted_ =
        now - index.entries.front().enqueued >= SegmentAgeMax(*settings_) || index.bytes >= SegmentBytesMax();
  });
  if (roll_wanted_) ScheduleRound();
}

// How many of the oldest segments retention can do without. It has already let go of those that were compacted.
absl::StatusOr<std::size_t> LocalPartition::CountExpired(Timestamp now, std::size_t count_max) {
  std::unique_lock lock(mutex_);
  if (!closed_.ok()) return 0;
  const std::shared_ptr<const HubSettings> settings = settings_;
  std::size_t count = 0;
  for (std::uint64_t removed = 0; count + 1 < segments_.size() && count < count_max; ++count) {
    const std::shared_ptr<Segment> segment = segments_[count];
    removed += segment->bytes();
    if (segment->id().first < compacted_) continue;
    if (settings->retention_bytes && bytes_ >= removed + *settings->retention_bytes) continue;
    if (!settings->retention) break;
    lock.unlock();
    BRAID_ASSIGN_OR_RETURN(const Timestamp last_enqueued, segment->LastEnqueued());
    lock.lock();
    if (now - last_enqueued < *settings->retention) break;
  }
  return count;
}

absl::StatusOr<std::size_t> LocalPartition::ApplyRetention() {
  const Timestamp now = context_.options().clock();
  RollIfDue(now);
  if (table_) return 0;
  BRAID_ASSIGN_OR_RETURN(const std::size_t count, CountExpired(now, kRemovedAtOnceMax));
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
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Segment>> segments = std::exchange(segments_, {});
  lock.unlock();
  for (const std::shared_ptr<Segment>& segment : segments) BRAID_RETURN_IF_ERROR(segment->RemoveFiles());
  return absl::OkStatus();
}

}  // namespace braid
