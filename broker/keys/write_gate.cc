#include "broker/keys/write_gate.h"

#include <algorithm>

#include "broker/keys/key_context.h"
#include "broker/keys/write_judge.h"
#include "protocol/error.h"

namespace braid {
namespace {

// A partition that adds less to the lag is not slowed for the sake of others.
constexpr std::uint64_t kQuietLagBytes = 64 * kKiB;
// With this much to index, there is nothing to gain by gathering more.
constexpr std::uint64_t kUrgentLagBytes = kMiB;
constexpr std::size_t kUnindexedEntriesMax = 256;

}  // namespace

void WriteGate::SetLimit(std::optional<std::uint64_t> key_bytes_max) {
  const std::lock_guard lock(mutex_);
  limit_ = key_bytes_max;
}

bool WriteGate::Slowed() const {
  const std::uint64_t bound = context_.options.lag_bytes_max;
  return lag_bytes_ >= std::min(kQuietLagBytes, bound) && context_.lag_bytes >= bound && context_.database.healthy();
}

bool WriteGate::NeedsJudging(const KeyedAppend& append) const {
  const std::uint64_t most = standing_.largest + unindexed_bytes_ + unanswered_bytes_ + append.inflated_bytes;
  return !append.conditions.empty() || (limit_ && (standing_.behind || most > *limit_));
}

void WriteGate::SetLag(std::uint64_t bytes) { context_.lag_bytes += bytes - std::exchange(lag_bytes_, bytes); }

void WriteGate::Append(KeyedAppend append) {
  std::unique_lock lock(mutex_);
  if (const absl::Status closed = closed_; !closed.ok()) {
    lock.unlock();
    append.done(closed);
  } else if (stalled_ && NeedsJudging(append)) {
    lock.unlock();
    append.done(IndexNotReady());
  } else if (releasing_ || !held_.empty() || Slowed() || NeedsJudging(append)) {
    held_.push_back({std::move(append), SteadyClock::now()});
    lock.unlock();
    want_step_(Urgency::kNow);
  } else {
    unanswered_bytes_ += append.inflated_bytes;
    lock.unlock();
    Forward(std::move(append));
  }
}

absl::Status WriteGate::IndexNotReady() const {
  BRAID_RETURN_IF_ERROR(context_.database.health());
  return Error(ErrorCode::kUnavailable, "the key index is still catching up with the log");
}

void WriteGate::Forward(KeyedAppend append) {
  const std::int64_t span = BatchHeader(append.request.batch.data()).span();
  log_->Append(std::move(append.request), [self = shared_from_this(), span, bytes = append.inflated_bytes,
                                           done = std::move(append.done)](absl::StatusOr<Appended> result) mutable {
    self->Answered(bytes, result.ok() ? std::optional(result->first + span) : std::nullopt);
    done(std::move(result));
  });
}

void WriteGate::Answered(std::uint64_t bytes, std::optional<Sequence> next) {
  std::unique_lock lock(mutex_);
  unanswered_bytes_ -= bytes;
  if (!closed_.ok()) return;
  if (next && *next > standing_.next) {
    if (unindexed_.empty() || (unindexed_.size() < kUnindexedEntriesMax && *next > unindexed_.back().next)) {
      unindexed_.emplace_back();
    }
    unindexed_.back() = {std::max(*next, unindexed_.back().next), unindexed_.back().bytes + bytes};
    unindexed_bytes_ += bytes;
    SetLag(lag_bytes_ + bytes);
  }
  Urgency urgency = unindexed_bytes_ >= kUrgentLagBytes ? Urgency::kBacklog : Urgency::kSoon;
  if (releasing_ || !held_.empty()) urgency = Urgency::kNow;
  lock.unlock();
  want_step_(urgency);
}

void WriteGate::Indexed(Standing standing, std::uint64_t bytes_read) {
  const std::lock_guard lock(mutex_);
  standing_ = standing;
  stalled_ = stalled_ && standing.behind;
  const auto rest = std::ranges::upper_bound(unindexed_, standing.next, {}, &Unindexed::next);
  for (const Unindexed& passed : std::span(unindexed_.begin(), rest)) unindexed_bytes_ -= passed.bytes;
  unindexed_.erase(unindexed_.begin(), rest);
  // During a rebuild, producers may go half as fast as it does: they are not stopped, and it ends.
  const std::uint64_t earned = standing.behind ? std::min(lag_bytes_, bytes_read / 2) : 0;
  SetLag(std::min(lag_bytes_ - earned, unindexed_bytes_));
}

void WriteGate::ForgiveLag() {
  const std::lock_guard lock(mutex_);
  SetLag(0);
}

void WriteGate::Release(WriteJudge* judge) {
  std::unique_lock lock(mutex_);
  if (held_.empty()) return;
  std::list<Held> held = std::exchange(held_, {});
  releasing_ = true;
  const bool settled = !standing_.behind && unanswered_bytes_ == 0 && unindexed_.empty();
  lock.unlock();

  ReleaseFrom(held, settled ? judge : nullptr);
  const SteadyTime oldest = SteadyClock::now() - context_.options.hold_max;
  const bool overdue = !held.empty() && held.front().since <= oldest;
  for (; !held.empty() && held.front().since <= oldest; held.pop_front()) held.front().append.done(IndexNotReady());

  lock.lock();
  releasing_ = false;
  stalled_ = stalled_ || (overdue && standing_.behind);
  held_.splice(held_.begin(), held);
  const absl::Status closed = closed_;
  const bool more = !held_.empty();
  lock.unlock();
  if (!closed.ok()) Close(closed);
  if (more) want_step_(Urgency::kSoon);  // Another partition's progress, or only time, may be what it waits for.
}

void WriteGate::ReleaseFrom(std::list<Held>& held, WriteJudge* judge) {
  for (; !held.empty(); held.pop_front()) {
    KeyedAppend& append = held.front().append;
    std::unique_lock lock(mutex_);
    if (!closed_.ok() || Slowed() || (judge == nullptr && NeedsJudging(append))) return;
    if (judge != nullptr) {  // It must see every batch of the round, needed or not.
      const std::uint64_t limit = limit_.value_or(UINT64_MAX);
      const std::uint64_t largest = standing_.largest;
      lock.unlock();
      if (!judge->Judge(append, limit, largest).value_or(false)) return;
      lock.lock();
    }
    unanswered_bytes_ += append.inflated_bytes;
    lock.unlock();
    Forward(std::move(append));
  }
}

void WriteGate::Reopen() {
  const std::lock_guard lock(mutex_);
  closed_ = absl::OkStatus();
  standing_ = {};
  stalled_ = false;
  unindexed_.clear();
  unindexed_bytes_ = 0;
}

void WriteGate::Close(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  closed_ = reason;
  SetLag(0);
  std::list<Held> held = std::exchange(held_, {});
  lock.unlock();
  for (Held& each : held) each.append.done(reason);
}

}  // namespace braid
