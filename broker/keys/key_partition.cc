// KeyPartition as others see it: waiting for it, and scheduling its steps. The steps are in partition_steps.cc.
#include "broker/keys/key_partition.h"

#include "broker/keys/history_index.h"
#include "broker/keys/key_context.h"
#include "broker/keys/key_limit.h"
#include "broker/keys/row_index.h"
#include "protocol/error.h"

namespace braid {

KeyPartition::KeyPartition(KeyContext& context, PartitionName name, Timestamp created,
                           std::shared_ptr<PartitionLog> log)
    : context_(context), name_(name), created_(created), log_(std::move(log)) {}

KeyPartition::~KeyPartition() = default;

std::shared_ptr<KeyPartition> KeyPartition::Make(KeyContext& context, PartitionName name, Timestamp created,
                                                 std::shared_ptr<const HubSettings> settings,
                                                 std::shared_ptr<PartitionLog> log) {
  std::shared_ptr<KeyPartition> partition(new KeyPartition(context, name, created, log));
  if (settings->keys.table) {
    partition->rows_ = std::make_unique<RowIndex>(context.database, name, settings->keys);
  } else {
    partition->history_ = std::make_unique<HistoryIndex>(context.database, name, *settings);
  }
  log->HoldCompaction(0);
  partition->gate_ =
      std::make_shared<WriteGate>(context, std::move(log), [weak = std::weak_ptr(partition)](Urgency urgency) {
        if (const auto self = weak.lock()) self->WantStep(urgency);
      });
  partition->Configure(std::move(settings));
  if (context.options.clustered) partition->Suspend(/*erase=*/true);
  return partition;
}

PartitionIndex& KeyPartition::index() const {
  if (rows_) return *rows_;
  return *history_;
}

void KeyPartition::Configure(std::shared_ptr<const HubSettings> settings) {
  const KeyLimit limit(*settings);
  gate_->SetLimit(limit.enforced ? std::optional(limit.bytes) : std::nullopt);
  const std::lock_guard lock(mutex_);
  settings_ = std::move(settings);
}

std::shared_ptr<const HubSettings> KeyPartition::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

IndexProgress KeyPartition::progress() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

absl::Status KeyPartition::CheckReached(Sequence next) const {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok() || (!standing_.behind && standing_.next >= next)) return closed_;
  BRAID_RETURN_IF_ERROR(context_.database.health());
  return Error(ErrorCode::kUnavailable,
               "the key index of hub '{}' is still catching up: it is at sequence {} of {} in partition {}",
               settings_->name, standing_.next, next, id());
}

bool KeyPartition::Wait(Sequence next, const std::shared_ptr<LogWaiter>& waiter) {
  std::unique_lock lock(mutex_);
  if (!closed_.ok() || (!standing_.behind && standing_.next >= next)) return false;
  waiters_[waiter.get()] = {next, waiter};
  lock.unlock();
  WantStep(Urgency::kNow);
  return true;
}

void KeyPartition::StopWaiting(const LogWaiter* waiter) {
  const std::lock_guard lock(mutex_);
  waiters_.erase(waiter);
}

void KeyPartition::Publish(std::uint64_t bytes_read) {
  const WriteGate::Standing standing{progress_.next, progress_.next < end_at_load_,
                                     progress_.largest + index().largest_unsaved()};
  gate_->Indexed(standing, bytes_read);
  std::vector<std::shared_ptr<LogWaiter>> woken;
  std::unique_lock lock(mutex_);
  standing_ = standing;
  published_ = progress_;
  published_.largest = standing.largest;  // So that it also bounds what is not yet saved.
  absl::erase_if(waiters_, [&](const auto& entry) {
    const bool over = !closed_.ok() || (!standing.behind && standing.next >= entry.second.next);
    if (over) woken.push_back(entry.second.waiter.lock());
    return over;
  });
  lock.unlock();
  for (const std::shared_ptr<LogWaiter>& waiter : woken) {
    if (waiter) waiter->Wake();
  }
}

void KeyPartition::WantStep(Urgency urgency) {
  {
    const std::lock_guard lock(mutex_);
    const auto level = static_cast<std::size_t>(urgency);
    if (std::ranges::count(std::span(queued_).subspan(level), true) > 0) return;
    queued_.at(level) = true;
  }
  context_.steps.Add([self = shared_from_this(), urgency] { self->Step(urgency); }, urgency);
}

void KeyPartition::Step(Urgency urgency) {
  std::unique_lock lock(mutex_);
  queued_.at(static_cast<std::size_t>(urgency)) = false;
  if (std::exchange(stepping_, true)) {  // This thread is of more use to another partition.
    step_again_ = std::max(step_again_.value_or(urgency), urgency);
    return;
  }
  lock.unlock();

  if (const auto lease = context_.database.Use(); lease.ok() && context_.database.healthy()) {
    const std::lock_guard stepping(step_mutex_);
    live_ ? StepWithIndex() : gate_->Release(nullptr);
  } else {
    gate_->Release(nullptr);
  }

  lock.lock();
  stepping_ = false;
  const std::optional<Urgency> again = std::exchange(step_again_, std::nullopt);
  lock.unlock();
  if (again) WantStep(*again);
}

void KeyPartition::Remove(const absl::Status& reason) {
  {
    const std::lock_guard stepping(step_mutex_);
    removed_ = true;
  }
  Close(reason);
}

void KeyPartition::Close(const absl::Status& reason) {
  gate_->Close(reason);
  const std::lock_guard stepping(step_mutex_);
  live_ = false;
  {
    const std::lock_guard lock(mutex_);
    closed_ = reason;
  }
  index().Forget();
  CountMemory();
  Publish(0);
}

}  // namespace braid
