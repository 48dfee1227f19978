#include "cli/send/ledger.h"

namespace braid::cli {

SendCallback Ledger::Add(InputPosition position) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t number = first_number_ + entries_.size();
  entries_.push_back({position});
  return [this, number](const SendResult& result) { Record(number, result); };
}

void Ledger::RemoveLast() {
  const std::scoped_lock lock(mutex_);
  entries_.pop_back();
}

void Ledger::Record(std::uint64_t number, const SendResult& result) {
  const std::scoped_lock lock(mutex_);
  if (result.ok()) {
    ++acknowledged_;
    entries_[number - first_number_].stored = true;
    for (; !entries_.empty() && entries_.front().stored; ++first_number_) entries_.pop_front();
    return;
  }
  if (MayHaveBeenStored(result.status())) ++unanswered_;
  if (number < failed_number_) {
    failed_number_ = number;
    cause_ = result.status();
  }
  failed_ = true;
}

std::optional<Ledger::Failure> Ledger::failure() const {
  const std::scoped_lock lock(mutex_);
  if (!failed_) return std::nullopt;
  return Failure{.position = entries_.front().position,
                 .cause = cause_,
                 .stored_after = acknowledged_ - first_number_,
                 .unanswered = unanswered_};
}

}  // namespace braid::cli
