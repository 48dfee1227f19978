#include "broker/shards/budget.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace braid {
namespace {

constexpr double kSpendingMemorySeconds = 5;
constexpr double kNegligibleSpending = 0.02;

double SecondsFrom(SteadyTime from, SteadyTime to) {
  return std::max(std::chrono::duration<double>(to - from).count(), 0.0);
}

}  // namespace

double Budget::Balance(BudgetTerms terms) {
  const SteadyTime now = terms.now;
  const double rate = terms.rate * share_;
  if (now >= deposits_end_) {
    balance_ += std::exchange(deposits_, 0);
    deposits_end_ = now + std::chrono::seconds(1);
  }
  balance_ = std::min(balance_ + (rate * SecondsFrom(refilled_, now)), rate);
  refilled_ = std::max(refilled_, now);
  return balance_;
}

void Budget::Pay(double units, BudgetTerms terms) { balance_ = Balance(terms) - units; }

void Budget::Settle(double units, BudgetTerms terms) {
  Balance(terms);
  const double covered = std::min(units, deposits_);
  deposits_ -= covered;
  balance_ -= units - covered;
}

void Budget::NoteSpent(double units, SteadyTime now) {
  const double before = SpendingAt(now);
  if (before < kNegligibleSpending) spending_began_ = now;
  spending_ = before + (units / kSpendingMemorySeconds);
  spent_ = now;
}

// Young traffic is averaged over its own age.
double Budget::SpendingRate(SteadyTime now) const {
  const double age = std::max(SecondsFrom(spending_began_, now), 1.0);
  return SpendingAt(now) / -std::expm1(-age / kSpendingMemorySeconds);
}

double Budget::SpendingAt(SteadyTime now) const {
  return spending_ * std::exp(-SecondsFrom(spent_, now) / kSpendingMemorySeconds);
}

Budget Budget::Part(double fraction) const {
  Budget part = *this;
  part.balance_ *= fraction;
  part.deposits_ *= fraction;
  part.spending_ *= fraction;
  return part;
}

}  // namespace braid
