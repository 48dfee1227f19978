// LocalPartition's trims. The new start is the name of an empty file, which cannot be torn. Retention then frees the
// segments before it.
#include <utility>

#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {

// The second step goes behind the trims that are waiting, so those of one hub share a sync of its directory.
void LocalPartition::Trim(Sequence first, Callback<absl::Status> done) {
  context_.trimmer().Post([self = shared_from_this(), first, done = std::move(done)]() mutable {
    if (const absl::StatusOr<bool> begun = self->BeginTrim(first); !begun.value_or(false)) {
      done(begun.status());
      return;
    }
    self->context_.trimmer().Post([self, first, done = std::move(done)]() mutable { done(self->FinishTrim(first)); });
  });
}

absl::StatusOr<bool> LocalPartition::BeginTrim(Sequence first) {
  const std::lock_guard trimming(trim_mutex_);
  std::unique_lock lock(mutex_);
  BRAID_RETURN_IF_ERROR(closed_);
  if (table_) {
    return Error(ErrorCode::kInvalidArgument, "{} cannot be trimmed, since it holds a table's rows", Describe());
  }
  if (first > next_) return CheckReadable(first);
  if (first <= BoundsLocked().first) return false;
  const bool durable = durable_bytes_ == segments_.back()->bytes();
  lock.unlock();

  // Or a buffered hub could lose its tail, and end before its start.
  BRAID_RETURN_IF_ERROR(durable ? context_.health() : Mark());
  const std::string path = SegmentId{hub_, id_, first}.Path(kStartSuffix);
  BRAID_RETURN_IF_ERROR(context_.disk().Open(path, Disk::IfMissing::kCreate).status());
  context_.NoteChanged(HubDirectory(hub_));
  return true;
}

absl::Status LocalPartition::FinishTrim(Sequence first) {
  const std::lock_guard trimming(trim_mutex_);
  std::unique_lock lock(mutex_);
  BRAID_RETURN_IF_ERROR(closed_);
  lock.unlock();
  BRAID_RETURN_IF_ERROR(context_.SettleChange(HubDirectory(hub_)));
  lock.lock();
  const Sequence before = std::exchange(start_, std::max(start_, first));
  lock.unlock();
  if (before > 0 && before != first) {
    // Or the next start does.
    context_.disk().Remove(SegmentId{hub_, id_, std::min(before, first)}.Path(kStartSuffix)).IgnoreError();
  }
  return absl::OkStatus();
}

}  // namespace braid
