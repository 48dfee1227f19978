// Decides which of a hub's requests its shards can pay for now, and when the others should come back.
//
// Buckets alone would starve a request that needs more than its rivals leave, or more than a bucket holds. So a caller
// that comes back when told to, and is still refused, gets a place: it pays at once, as debt that later requests wait
// behind, and is admitted when that debt is cleared. Callers that never come back get none, and so waste no budget.
// A place is refunded once its caller stops asking, since a debt of minutes would outlast a client that was stopped.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <optional>

#include "broker/shards/shard.h"

namespace braid {

struct ShardCost {
  std::shared_ptr<Shard> shard;
  double units = 0;
};
using ShardCosts = absl::InlinedVector<ShardCost, 2>;

// Not thread-safe.
class Throttle {
 public:
  // Past this, callers are admitted as their buckets allow, and take places as those come free.
  static constexpr std::size_t kPlacesMax = 4096;

  struct Refusal {
    std::shared_ptr<Shard> shard;  // The one that it has to wait for longest.
    SteadyTime due;
  };

  // Nothing if it is admitted, and then every cost is paid. `caller` is the same for a request and its retries.
  std::optional<Refusal> Admit(std::uint64_t caller, const ShardCosts& costs, BudgetTerms terms);
  // Refunds every place, for when the rate changes.
  void Reset(BudgetTerms terms);

 private:
  struct Turn {
    Refusal refusal;
    SteadyTime seen;
    ShardCosts paid;       // Empty unless it has a place.
    bool lapsed = false;   // It lost its place by silence.
    bool sleeper = false;  // It came back on time even so. Its places are now kept until they are due.
  };

  std::optional<Refusal> AdmitOrQueue(std::uint64_t caller, const ShardCosts& costs, BudgetTerms terms);
  void Vacate(Turn& turn, BudgetTerms terms);
  void ForgetAbsent(BudgetTerms terms);

  absl::flat_hash_map<std::uint64_t, Turn> turns_;
  std::size_t places_ = 0;
  SteadyTime next_sweep_;
};

}  // namespace braid
