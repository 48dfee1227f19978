#include "broker/log/local_partition.h"

#include <algorithm>
#include <utility>

#include "protocol/error.h"

namespace braid {

LocalPartition::LocalPartition(LogContext& context, Schedule schedule, HubId hub, PartitionId id,
                               std::shared_ptr<const HubSettings> settings)
    : context_(context),
      schedule_(std::move(schedule)),
      hub_(hub),
      id_(id),
      table_(settings->keys.table),
      settings_(std::move(settings)),
      producers_(settings_->partitions) {}

std::string LocalPartition::Describe() const { return fmt::format("partition {} of hub '{}'", id_, settings_->name); }

void LocalPartition::Append(AppendRequest request, Callback<absl::StatusOr<Appended>> done) {
  std::unique_lock lock(mutex_);
  absl::Status refusal = closed_;
  if (request.owner_epoch < owner_epoch_) refusal = Error(ErrorCode::kNotOwner, "{} has a newer owner", Describe());
  if (!refusal.ok()) {
    lock.unlock();
    done(refusal);
    return;
  }
  owner_epoch_ = request.owner_epoch;
  queue_.push_back({std::move(request), std::move(done)});
  if (std::exchange(scheduled_, true)) return;
  lock.unlock();  // The committer needs it as soon as it wakes.
  schedule_(shared_from_this());
}

absl::StatusOr<std::optional<Appended>> LocalPartition::Recall(const ProducerStamp& one_off) const {
  const std::lock_guard lock(mutex_);
  return producers_.Get(one_off.id).JudgeOneOff(one_off);
}

void LocalPartition::ScheduleRound() {
  if (!std::exchange(scheduled_, true)) schedule_(shared_from_this());
}

template <typename Reading>
void LocalPartition::ReadSoon(Sequence from, Reading read, Callback<absl::StatusOr<Buffer>> done) {
  if (Segment::Answer answer = ReadNow(from, Segment::Patience::kMemoryOnly, read)) {
    done(*std::move(answer));
    return;
  }
  context_.readers().Post([self = shared_from_this(), from, read, done = std::move(done)]() mutable {
    done(self->ReadNow(from, Segment::Patience::kMayWait, read).value_or(Buffer()));
  });
}

void LocalPartition::Read(Sequence from, std::size_t bytes_max, Callback<absl::StatusOr<Buffer>> done) {
  const auto read = [bytes_max](Segment* segment, const Segment::Lookup& lookup) -> Segment::Answer {
    if (segment == nullptr) return Buffer();
    return segment->Read(lookup, bytes_max);
  };
  ReadSoon(from, read, std::move(done));
}

void LocalPartition::ReadPart(Sequence sequence, std::uint32_t offset, std::uint32_t size,
                              Callback<absl::StatusOr<Buffer>> done) {
  const auto read = [offset, size](Segment* segment, const Segment::Lookup& lookup) -> Segment::Answer {
    if (segment != nullptr) return segment->ReadPart(lookup, offset, size);
    return MakeError({.code = ErrorCode::kPositionAhead, .resume = lookup.from},
                     fmt::format("sequence {} has not been written yet", lookup.from));
  };
  ReadSoon(sequence, read, std::move(done));
}

// `read` is given no segment at the end of the log.
Segment::Answer LocalPartition::ReadNow(Sequence from, Segment::Patience patience,
                                        absl::FunctionRef<Segment::Answer(Segment*, const Segment::Lookup&)> read) {
  std::unique_lock lock(mutex_);
  if (absl::Status refusal = CheckReadable(from); !refusal.ok()) return refusal;
  const auto after = std::ranges::upper_bound(segments_, from, {}, [](const auto& each) { return each->id().first; });
  const std::shared_ptr<Segment> segment = from == next_ ? nullptr : *std::prev(after);
  const auto later_round = std::ranges::upper_bound(recent_, from, {}, &IndexEntry::first);
  const Segment::Lookup lookup{.from = from,
                               .next = after == segments_.end() ? next_ : (*after)->id().first,
                               .hint = later_round == recent_.begin() ? 0 : std::prev(later_round)->position,
                               .patience = patience};
  lock.unlock();

  Segment::Answer answer = read(segment.get(), lookup);
  if (!answer || answer->ok()) return answer;
  // Retention or compaction took it meanwhile, and the log now has another answer.
  if (segment && segment->removed()) return ReadNow(from, patience, read);
  lock.lock();
  BRAID_RETURN_IF_ERROR(closed_);
  return WithContext(answer->status(), Describe());
}

absl::Status LocalPartition::CheckReadable(Sequence from) const {
  BRAID_RETURN_IF_ERROR(closed_);
  const Sequence first = BoundsLocked().first;
  if (from < first)
    return PositionExpired(Describe(), from, first, first > 0 && first == start_ ? "a client" : "retention");
  if (from > next_) return PositionAhead(Describe(), from, first, next_);
  return absl::OkStatus();
}

void LocalPartition::Seek(Timestamp time, Callback<absl::StatusOr<Sequence>> done) {
  context_.readers().Post(
      [self = shared_from_this(), time, done = std::move(done)]() mutable { done(self->SeekNow(time)); });
}

absl::StatusOr<Sequence> LocalPartition::SeekNow(Timestamp time) {
  std::unique_lock lock(mutex_);
  BRAID_RETURN_IF_ERROR(closed_);
  const LogBounds before = BoundsLocked();
  if (time > last_enqueued_) return before.next;
  const std::vector<std::shared_ptr<Segment>> segments = segments_;
  lock.unlock();

  absl::Status failure;
  const auto holder = std::ranges::partition_point(segments, [&](const std::shared_ptr<Segment>& segment) {
    const absl::StatusOr<Timestamp> last = segment->LastEnqueued();
    failure.Update(last.status());
    return last.ok() && *last < time;
  });
  absl::StatusOr<std::optional<Sequence>> found = std::nullopt;
  if (holder != segments.end()) found = (*holder)->Seek(time);
  failure.Update(found.status());
  if (failure.ok()) return std::max(before.first, found->value_or(before.next));
  if (std::ranges::any_of(segments, &Segment::removed)) return SeekNow(time);
  return failure;
}

void LocalPartition::SeekCreated(Timestamp time, Callback<absl::StatusOr<std::optional<CreatedEvent>>> done) {
  context_.readers().Post(
      [self = shared_from_this(), time, done = std::move(done)]() mutable { done(self->SeekCreatedNow(time)); });
}

absl::StatusOr<std::optional<CreatedEvent>> LocalPartition::SeekCreatedNow(Timestamp time) {
  std::unique_lock lock(mutex_);
  BRAID_RETURN_IF_ERROR(closed_);
  const LogBounds before = BoundsLocked();
  const std::vector<std::shared_ptr<Segment>> segments = segments_;
  lock.unlock();

  for (std::size_t i = 0; i < segments.size(); ++i) {
    Segment& segment = *segments[i];
    const Sequence next = i + 1 == segments.size() ? before.next : segments[i + 1]->id().first;
    auto found = segment.SeekCreated(time, {std::max(before.first, segment.id().first), next});
    if (!found.ok() && segment.removed()) return SeekCreatedNow(time);
    if (!found.ok() || found->has_value()) return found;
  }
  return std::nullopt;
}

LogBounds LocalPartition::bounds() const {
  const std::lock_guard lock(mutex_);
  return BoundsLocked();
}

LogBounds LocalPartition::BoundsLocked() const {
  return {.first = std::max(start_, segments_.empty() ? next_ : segments_.front()->id().first),
          .next = next_,
          .bytes = bytes_,
          .compacted = compacted_,
          .last_enqueued = last_enqueued_};
}

bool LocalPartition::Wait(Sequence next, const std::shared_ptr<LogWaiter>& waiter) {
  const std::lock_guard lock(mutex_);
  if (next != next_ || !closed_.ok()) return false;
  waiters_[waiter.get()] = waiter;
  return true;
}

void LocalPartition::StopWaiting(const LogWaiter* waiter) {
  const std::lock_guard lock(mutex_);
  waiters_.erase(waiter);
}

std::shared_ptr<const HubSettings> LocalPartition::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

void LocalPartition::Configure(std::shared_ptr<const HubSettings> settings) {
  const std::lock_guard lock(mutex_);
  settings_ = std::move(settings);
}

void LocalPartition::Close(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  closed_ = reason;
  std::vector<QueuedAppend> queue = std::exchange(queue_, {});
  const LogWaiters waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (QueuedAppend& append : queue) append.done(reason);
  WakeAll(waiters);
}

}  // namespace braid
