#include "broker/shards/throttle.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace braid {
namespace {

// After it was due, or for a place, after its caller last asked. The SDKs ask again within half of this.
constexpr auto kTurnKept = std::chrono::seconds(10);
constexpr double kRoundingUnits = 1e-6;

double TotalUnits(const ShardCosts& costs) {
  double total = 0;
  for (const ShardCost& cost : costs) total += cost.units;
  return total;
}

SteadyTime WhenEarned(double units, BudgetTerms terms) {
  const std::chrono::duration<double> wait(units / terms.rate);
  // A sliver of a small throughput can owe for longer than the clock can count.
  const auto bounded = std::min<std::chrono::duration<double>>(wait, std::chrono::days(30));
  return terms.now + std::chrono::ceil<SteadyClock::duration>(bounded);
}

double LargestDebt(const ShardCosts& costs, BudgetTerms terms) {
  double debt = 0;
  for (const ShardCost& cost : costs)
    debt = std::max(debt, -cost.shard->budget.Balance(terms) / cost.shard->budget.share());
  return debt;
}

}  // namespace

std::optional<Throttle::Refusal> Throttle::Admit(std::uint64_t caller, const ShardCosts& costs, BudgetTerms terms) {
  if (const auto found = turns_.find(caller);
      found != turns_.end() && terms.now <= found->second.refusal.due + kTurnKept) {
    found->second.seen = terms.now;
  }
  ForgetAbsent(terms);
  if (const auto found = turns_.find(caller); found != turns_.end() && !found->second.paid.empty()) {
    Turn& turn = found->second;
    // Sooner than it was told, if a place ahead of it has been refunded.
    turn.refusal.due = std::min(turn.refusal.due, WhenEarned(LargestDebt(costs, terms), terms));
    if (terms.now < turn.refusal.due) return turn.refusal;
    if (std::abs(TotalUnits(turn.paid) - TotalUnits(costs)) < kRoundingUnits) {
      // It is known to come back, so its next request can have a place.
      turn = {.refusal = {.due = terms.now}, .seen = terms.now, .sleeper = turn.sleeper};
      --places_;
      return std::nullopt;
    }
    Vacate(turn, terms);
  }
  return AdmitOrQueue(caller, costs, terms);
}

std::optional<Throttle::Refusal> Throttle::AdmitOrQueue(std::uint64_t caller, const ShardCosts& costs,
                                                        BudgetTerms terms) {
  const auto shortfall = [&](const ShardCost& cost) { return cost.units - cost.shard->budget.Balance(terms); };
  const auto pay = [&] {
    for (const ShardCost& cost : costs) cost.shard->Pay(cost.units, terms);
  };
  const ShardCost& worst = *std::ranges::max_element(costs, {}, shortfall);
  const double missing = shortfall(worst);
  if (missing <= kRoundingUnits) {
    pay();
    return std::nullopt;
  }

  if (turns_.size() >= 2 * kPlacesMax)
    absl::erase_if(turns_, [](const auto& each) { return each.second.paid.empty(); });
  const auto [entry, is_new] = turns_.try_emplace(caller);
  Turn& turn = entry->second;
  const bool came_back = !is_new && terms.now >= turn.refusal.due;
  // No amount of waiting fills a bucket that far, so it need not prove itself unless others are in line.
  const double rate = terms.rate * worst.shard->budget.share();
  const double excess = std::max(worst.units - rate, 0.0);
  const bool first_in_line = excess > 0 && missing <= worst.units;
  const bool placed = (came_back || first_in_line) && places_ < kPlacesMax;

  const double awaited = placed ? missing : std::max(missing - excess, std::min(missing, rate));
  Refusal refusal{worst.shard, WhenEarned(awaited, {terms.now, rate})};
  if (is_new || came_back || placed || refusal.due < turn.refusal.due) turn.refusal = refusal;
  turn.seen = terms.now;
  if (std::exchange(turn.lapsed, false) && came_back) turn.sleeper = true;
  if (placed) {
    pay();
    turn.paid = costs;
    ++places_;
  }
  return refusal;
}

void Throttle::Vacate(Turn& turn, BudgetTerms terms) {
  if (turn.paid.empty()) return;
  for (const ShardCost& cost : turn.paid) cost.shard->Pay(-cost.units, terms);
  turn.paid.clear();
  --places_;
}

void Throttle::ForgetAbsent(BudgetTerms terms) {
  if (turns_.empty() || terms.now < next_sweep_) return;
  next_sweep_ = terms.now + std::chrono::seconds(1);
  const auto absent = [&](const auto& each) { return terms.now > each.second.refusal.due + kTurnKept; };
  for (auto& each : turns_) {
    Turn& turn = each.second;
    const bool silent = !turn.sleeper && terms.now > turn.seen + kTurnKept;
    if (turn.paid.empty() || (!silent && !absent(each))) continue;
    Vacate(turn, terms);
    turn.lapsed = true;
  }
  absl::erase_if(turns_, absent);
  if (turns_.empty()) turns_.rehash(0);
}

void Throttle::Reset(BudgetTerms terms) {
  for (auto& [caller, turn] : turns_) Vacate(turn, terms);
  turns_.clear();
}

}  // namespace braid
