#include "cli/send/ledger.h"

#include <algorithm>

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
  if (result.ok() || std::ranges::count(kRowRefusals, CodeOf(result.status())) > 0) {
    if (result.ok()) {
      ++acknowledged_;
      last_receipt_ = *result;
    }
    Entry& entry = entries_[number - first_number_];
    entry.settled = true;
    entry.refusal = result.status();
    for (; !entries_.empty() && entries_.front().settled; entries_.pop_front(), ++first_number_) {
      const Entry& first = entries_.front();
      if (!first.refusal.ok()) refusals_.Add(first_number_, first.position, first.refusal);
    }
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
                 .stored_after = acknowledged_ - (first_number_ - refusals_.count()),
                 .unanswered = unanswered_};
}

std::optional<Receipt> Ledger::last_receipt() const {
  const std::scoped_lock lock(mutex_);
  return last_receipt_;
}

Refusals Ledger::refusals() const {
  const std::scoped_lock lock(mutex_);
  return refusals_;
}

std::vector<Refusals::Reason> Ledger::TakeRefusalReasons() {
  const std::scoped_lock lock(mutex_);
  return refusals_.TakeReasons();
}

}  // namespace braid::cli
