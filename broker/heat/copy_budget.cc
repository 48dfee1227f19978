#include "broker/heat/copy_budget.h"

#include <utility>

namespace braid {

std::vector<std::shared_ptr<KeptReply>> CopyBudget::Add(std::shared_ptr<KeptReply> reply) {
  std::vector<std::shared_ptr<KeptReply>> evicted;
  const std::lock_guard lock(mutex_);
  for (std::size_t reprieves = queue_.size(); used_ + reply->bytes > bytes_max_;) {
    if (reprieves > 0 && queue_.front()->used.exchange(false)) {
      --reprieves;
      queue_.splice(queue_.end(), queue_, queue_.begin());
      continue;
    }
    used_ -= queue_.front()->bytes;
    queue_.front()->place.reset();
    evicted.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  used_ += reply->bytes;
  const auto place = queue_.insert(queue_.end(), std::move(reply));
  (*place)->place = place;
  return evicted;
}

void CopyBudget::Remove(KeptReply& reply) {
  const std::lock_guard lock(mutex_);
  if (!reply.place) return;
  used_ -= reply.bytes;
  queue_.erase(*std::exchange(reply.place, std::nullopt));
}

std::size_t CopyBudget::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

}  // namespace braid
