#pragma once

#include "protocol/steady_time.h"

namespace braid {

// A moment, and each shard's request units a second as of then.
struct BudgetTerms {
  SteadyTime now;
  double rate = 0;
};

// One shard's token bucket. It starts full, holds a second's worth, and can be in debt. Not thread-safe.
class Budget {
 public:
  double Balance(BudgetTerms terms);
  // A negative amount is a refund.
  void Pay(double units, BudgetTerms terms);
  // Marks what was just paid as a deposit toward charges that are not yet known. Within a second, Settle() uses it or
  // it is returned.
  void CountAsDeposit(double units) { deposits_ += units; }
  void Settle(double units, BudgetTerms terms);

  // For the report, whether or not there is a limit.
  void NoteSpent(double units, SteadyTime now);
  double SpendingRate(SteadyTime now) const;

  // How much of the shard's rate is this node's to spend.
  double share() const { return share_; }
  void SetShare(double share) { share_ = share; }

  // What a part of the shard starts with.
  Budget Part(double fraction) const;

 private:
  double SpendingAt(SteadyTime now) const;

  double share_ = 1;
  double balance_ = 0;
  double deposits_ = 0;
  SteadyTime refilled_;
  SteadyTime deposits_end_;
  double spending_ = 0;
  SteadyTime spent_;
  SteadyTime spending_began_;
};

}  // namespace braid
