#include "broker/net/memory_budget.h"

#include <vector>

namespace braid {

MemoryBudget::Lease& MemoryBudget::Lease::operator=(Lease&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  other.Resize(0);
  return *this;
}

void MemoryBudget::Lease::Resize(std::size_t bytes) {
  if (budget_ != nullptr && bytes != bytes_) budget_->Adjust(std::exchange(bytes_, bytes), bytes);
}

bool MemoryBudget::Lease::contended() const {
  if (budget_ == nullptr || bytes_ == 0) return false;
  const std::lock_guard lock(budget_->mutex_);
  return !budget_->waiting_.empty();
}

std::optional<MemoryBudget::Lease> MemoryBudget::Acquire(std::size_t bytes, Callback<Lease> later) {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty() && Fits(bytes)) {
    used_ += bytes;
    return Lease(this, bytes);
  }
  waiting_.push_back({bytes, std::move(later)});
  return std::nullopt;
}

MemoryBudget::Lease MemoryBudget::Overdraw(std::size_t bytes) {
  Lease lease(this, 0);
  lease.Resize(bytes);
  return lease;
}

std::size_t MemoryBudget::Ration(std::size_t wanted) {
  constexpr std::size_t kRationBytes = 512UL * 1024;
  const std::lock_guard lock(mutex_);
  return used_ > bytes_max_ / 2 ? std::min(wanted, kRationBytes) : wanted;
}

void MemoryBudget::Abandon() {
  std::deque<Request> abandoned;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  abandoned.swap(waiting_);
}

void MemoryBudget::Adjust(std::size_t from, std::size_t to) {
  std::vector<Request> granted;
  {
    const std::lock_guard lock(mutex_);
    used_ = used_ - from + to;
    for (; !waiting_.empty() && Fits(waiting_.front().bytes); waiting_.pop_front()) {
      used_ += waiting_.front().bytes;
      granted.push_back(std::move(waiting_.front()));
    }
  }
  for (Request& request : granted) request.granted(Lease(this, request.bytes));
}

}  // namespace braid
