// LocalPartition's trims. The new start is the name of an empty file, which cannot be torn. Retention then frees the
// segments before it.
#include <utility>

#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {

void LocalPartition::Trim(Sequence first, Callback<absl::Status> done) {
  context_.trimmer().Post(
      [self = shared_from_this(), first, done = std::move(done)]() mutable { done(self->TrimNow(first)); });
}

absl::Status LocalPartition::TrimNow(Sequence first) {
  const std::lock_guard trimming(trim_mutex_);
  std::unique_lock lock(mutex_);
  BRAID_RETURN_IF_ERROR(closed_);
  if (table_) {
    return Error(ErrorCode::kInvalidArgument, "{} cannot be trimmed, since it holds a table's rows", Describe());
  }
  if (first > next_) return CheckReadable(first);
  if (first <= BoundsLocked().first) return absl::OkStatus();
  const bool durable = durable_bytes_ == segments_.back()->bytes();
  lock.unlock();

  // Or a buffered hub could lose its tail, and end before its start.
  BRAID_RETURN_IF_ERROR(durable ? context_.health() : Mark());
  Disk& disk = context_.disk();
  const auto path_of = [this](Sequence start) { return SegmentId{hub_, id_, start}.Path(kStartSuffix); };
  BRAID_RETURN_IF_ERROR(disk.Open(path_of(first), Disk::IfMissing::kCreate).status());
  BRAID_RETURN_IF_ERROR(context_.SyncDirectory(HubDirectory(hub_)));
  lock.lock();
  const Sequence before = std::exchange(start_, first);
  lock.unlock();
  if (before > 0) disk.Remove(path_of(before)).IgnoreError();  // Or the next start does.
  return absl::OkStatus();
}

}  // namespace braid
