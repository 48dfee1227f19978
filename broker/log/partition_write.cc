// LocalPartition's steps in a commit round. Only the committer runs these, one after another, so what it alone
// changes (the end of the log, and the last segment) holds from one step to the next.
#include <algorithm>
#include <utility>

#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kRecentRoundsMax = 8;
// Left to pile up until a mark, a segment's bytes would fill the disk's queue and hold up the journal's syncs.
constexpr std::uint64_t kWriteBehindBytes = 512 * kKiB;
constexpr std::uint64_t kRetentionSegmentBytesMin = 16 * kKiB;

std::size_t StoredSize(const QueuedAppend& append) { return kStoredPrefixBytes + append.request.batch.size(); }

}  // namespace

// Retention removes whole segments, so a small limit needs small segments.
std::uint64_t LocalPartition::SegmentBytesMax() const {
  const std::uint64_t share = settings_->retention_bytes.value_or(UINT64_MAX) / kSegmentsPerRetention;
  return std::min(context_.options().segment_bytes, std::max(share, kRetentionSegmentBytesMin));
}

absl::StatusOr<std::shared_ptr<Segment>> LocalPartition::StartRoll() {
  std::unique_lock lock(mutex_);
  const bool wanted = std::exchange(roll_wanted_, false);
  const bool due = segments_.empty() ? !queue_.empty()
                                     : next_ > segments_.back()->id().first &&
                                           (wanted || segments_.back()->bytes() >= SegmentBytesMax());
  if (!due || !closed_.ok()) return nullptr;
  auto segment = std::make_shared<Segment>(context_, SegmentId{hub_, id_, next_}, 0);
  lock.unlock();

  // Recovery takes a later segment as proof that the one before it is whole.
  BRAID_RETURN_IF_ERROR(Mark());
  BRAID_RETURN_IF_ERROR(segment->Open(Disk::IfMissing::kCreate).status());
  return segment;
}

void LocalPartition::FinishRoll(std::shared_ptr<Segment> segment) {
  const std::lock_guard marking(mark_mutex_);
  const std::lock_guard lock(mutex_);
  if (!segments_.empty()) segments_.back()->Seal();
  segment->Activate({.next = next_, .last_enqueued = last_enqueued_});
  segments_.push_back(std::move(segment));
  roll_wanted_ = false;  // Upkeep may have asked again, of the old segment, since StartRoll().
  mark_cursor_ = {};
  marked_bytes_ = durable_bytes_ = 0;
  recent_.clear();
}

// As many as fill the segment. The rest wait for the next round, which starts a new one.
std::vector<QueuedAppend> LocalPartition::TakeQueued() {
  auto end = queue_.begin();
  const std::uint64_t bytes_max = SegmentBytesMax();
  for (std::uint64_t bytes = segments_.back()->bytes(); end != queue_.end();) {
    bytes += StoredSize(*end++);
    if (bytes >= bytes_max) break;
  }
  if (end == queue_.end()) return std::exchange(queue_, {});
  std::vector<QueuedAppend> taken(std::make_move_iterator(queue_.begin()), std::make_move_iterator(end));
  queue_.erase(queue_.begin(), end);
  return taken;
}

PartitionWrite LocalPartition::Prepare(const absl::Status& refusal, std::uint64_t& disk_room) {
  PartitionWrite write{.failure = refusal};
  const std::lock_guard lock(mutex_);
  scheduled_ = false;
  if (!refusal.ok()) {
    write.appends = std::exchange(queue_, {});
  } else if (!segments_.empty()) {
    write.appends = TakeQueued();
    Stage(write, disk_room);
  }
  if (refusal.ok() && (!queue_.empty() || roll_wanted_)) ScheduleRound();
  return write;
}

void LocalPartition::Write(PartitionWrite& write) {
  if (write.bytes.size > 0) write.failure = WriteStaged(write);
  if (!write.failure.ok()) write.need = PartitionWrite::Need::kNothing;
}

// Decides each append's answer, and lays out the new ones. Changes nothing that others see.
void LocalPartition::Stage(PartitionWrite& write, std::uint64_t& disk_room) {
  write.segment = segments_.back();
  SegmentWrite& bytes = write.bytes;
  bytes = {.segment = write.segment->id(), .position = write.segment->bytes()};
  Appended where{.first = next_, .enqueued = std::max(last_enqueued_, context_.options().clock())};
  bool disk_full = false;
  for (QueuedAppend& append : write.appends) {
    const Buffer& batch = append.request.batch;
    const BatchHeader header(batch.data());
    ProducerState* producer = nullptr;
    absl::StatusOr<std::optional<Appended>> original = std::nullopt;
    if (const std::int64_t id = header.producer().id; id >= 0) {
      const auto [place, added] = write.producers.try_emplace(id);
      producer = &place->second;
      if (added) *producer = producers_.Get(id);
      original = producer->Judge(header, append.request.oldest_unanswered, append.request.without_gaps);
    }
    disk_full = disk_full || (append.request.refusal.ok() && StoredSize(append) > disk_room);
    if (const std::optional<Appended> retried = original.value_or(std::nullopt)) {
      append.result = *retried;
    } else if (disk_full) {
      append.result = Error(ErrorCode::kDiskFull,
                            "the disk is full: free space under {} is down to the reserve (storage.disk_reserve); "
                            "free some, delete a hub, or lower a retention",
                            context_.disk().Describe(""));
    } else if (!original.ok()) {
      append.result = original.status();
    } else if (!append.request.refusal.ok()) {
      append.result = append.request.refusal;
    } else {
      StoreBigEndian(batch.data(), where.first);
      append.prefix = StampBatch(write.segment->salt(), static_cast<FilePosition>(bytes.position + bytes.size),
                                 where.enqueued, durable_bytes_, batch.view());
      append.result = where;
      append.is_new = true;
      if (producer != nullptr) producer->Record(header, where);
      bytes.pieces.emplace_back(append.prefix.data(), append.prefix.size());
      bytes.pieces.push_back(batch.view());
      bytes.size += StoredSize(append);
      disk_room -= StoredSize(append);
      where.first = header.next();
    }
  }
  if (bytes.size > 0 && settings_->durability == Durability::kDurable) {
    const bool journalled = durable_bytes_ == bytes.position && bytes.size < context_.options().direct_bytes_min;
    write.need = journalled ? PartitionWrite::Need::kAnySync : PartitionWrite::Need::kSegmentSync;
  }
}

absl::Status LocalPartition::WriteStaged(PartitionWrite& write) {
  BRAID_ASSIGN_OR_RETURN(const auto file, write.segment->Open());
  const SegmentWrite& bytes = write.bytes;
  absl::Status written = file->Write(bytes.position, bytes.pieces);
  if (written.ok()) {
    const std::uint64_t from = bytes.position / kWriteBehindBytes * kWriteBehindBytes;
    const std::uint64_t to = (bytes.position + bytes.size) / kWriteBehindBytes * kWriteBehindBytes;
    if (to > from && write.need != PartitionWrite::Need::kSegmentSync) file->StartSync(from, to - from);
    return written;
  }
  // Refused batches must not come back after a crash.
  BRAID_RETURN_IF_ERROR(context_.HaltOnError(file->Truncate(bytes.position)));
  BRAID_RETURN_IF_ERROR(write.segment->Sync());
  return CodeOf(written) == ErrorCode::kDiskFull ? written : context_.HaltOnError(written);
}

void LocalPartition::Publish(PartitionWrite write) {
  LogWaiters waiters;
  if (write.failure.ok() && write.bytes.size > 0) {
    const std::lock_guard lock(mutex_);
    write.segment->WithIndex([&](SegmentIndex& index) {
      for (const QueuedAppend& append : write.appends) {
        if (!append.is_new) continue;
        const IndexEntry entry{append.result->first, append.result->enqueued, index.bytes};
        if (entry.position == write.bytes.position) recent_.push_back(entry);
        index.Add(entry, BatchHeader(append.request.batch.data()), context_.options().index_interval_bytes);
      }
      next_ = index.next;
      last_enqueued_ = index.last_enqueued;
      if (write.need != PartitionWrite::Need::kNothing) durable_bytes_ = index.bytes;
    });
    if (recent_.size() > kRecentRoundsMax) recent_.erase(recent_.begin());
    bytes_ += write.bytes.size;
    for (auto& [id, state] : write.producers) producers_.Put(id, std::move(state));
    waiters.swap(waiters_);
  }
  for (QueuedAppend& append : write.appends) {
    append.request.batch = {};  // Freed before the answer lets the next request in.
    append.done(write.failure.ok() ? std::move(append.result) : write.failure);
  }
  WakeAll(waiters);
}

}  // namespace braid
