#include "broker/keys/step_queue.h"

namespace braid {
namespace {

constexpr auto kSoonDelay = std::chrono::milliseconds(20);

}  // namespace

void StepQueue::Add(Job step, Urgency urgency) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  if (urgency != Urgency::kSoon) {
    (urgency == Urgency::kNow ? awaited_ : backlog_).push_back(std::move(step));
  } else {
    deferred_.push_back({std::move(step), std::chrono::steady_clock::now() + kSoonDelay});
    if (deferred_.size() > 1) return;  // A thread is already due to wake for an earlier one.
  }
  lock.unlock();
  changed_.notify_one();
}

Job StepQueue::TakeDue(std::chrono::steady_clock::time_point now) {
  for (; !deferred_.empty() && deferred_.front().due <= now; deferred_.pop_front()) {
    backlog_.push_back(std::move(deferred_.front().step));
  }
  const bool from_backlog = awaited_.empty() || (backlog_turn_ && !backlog_.empty());
  std::deque<Job>& steps = from_backlog ? backlog_ : awaited_;
  if (steps.empty()) return nullptr;
  backlog_turn_ = !from_backlog;
  Job step = std::move(steps.front());
  steps.pop_front();
  return step;
}

Job StepQueue::Take() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (Job step = TakeDue(std::chrono::steady_clock::now())) return step;
    if (deferred_.empty()) {
      changed_.wait(lock);
    } else {
      const auto due = deferred_.front().due;
      changed_.wait_until(lock, due);
    }
  }
  return nullptr;
}

Job StepQueue::TakeWithoutWaiting() {
  const std::lock_guard lock(mutex_);
  return TakeDue(std::chrono::steady_clock::time_point::max());
}

void StepQueue::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  awaited_.clear();
  backlog_.clear();
  deferred_.clear();
  changed_.notify_all();
}

}  // namespace braid
