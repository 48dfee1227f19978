#include "broker/shards/throttle.h"

#include <algorithm>
#include <cmath>

namespace braid {
namespace {

// After it was due. The SDKs ask again within half of this.
constexpr auto kTurnKept = std::chrono::seconds(10);
constexpr double kRoundingUnits = 1e-6;

double TotalUnits(const ShardCosts& costs) {
  double total = 0;
  for (const ShardCost& cost : costs) total += cost.units;
  return total;
}

}  // namespace

std::optional<Throttle::Refusal> Throttle::Admit(std::uint64_t caller, const ShardCosts& costs, BudgetTerms terms) {
  ForgetAbsent(terms);
  if (const auto found = turns_.find(caller); found != turns_.end() && !found->second.paid.empty()) {
    Turn& turn = found->second;
    if (terms.now < turn.refusal.due) return turn.refusal;
    if (std::abs(TotalUnits(turn.paid) - TotalUnits(costs)) < kRoundingUnits) {
      turn = {.refusal = {.due = terms.now}};  // It is known to come back, so its next request can have a place.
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
    for (const ShardCost& cost : costs) cost.shard->budget.Pay(cost.units, terms);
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
  const double excess = std::max(worst.units - terms.rate, 0.0);
  const bool first_in_line = is_new && excess > 0 && missing <= worst.units;
  const bool placed = (came_back || first_in_line) && places_ < kPlacesMax;

  const double awaited = placed ? missing : std::max(missing - excess, std::min(missing, terms.rate));
  const std::chrono::duration<double> wait(awaited / terms.rate);
  // A sliver of a small throughput can owe for longer than the clock can count.
  const auto bounded = std::min<std::chrono::duration<double>>(wait, std::chrono::days(30));
  Refusal refusal{worst.shard, terms.now + std::chrono::ceil<SteadyClock::duration>(bounded)};
  if (is_new || came_back) turn.refusal = refusal;
  if (placed) {
    pay();
    turn.paid = costs;
    ++places_;
  }
  return refusal;
}

void Throttle::Vacate(Turn& turn, BudgetTerms terms) {
  if (turn.paid.empty()) return;
  for (const ShardCost& cost : turn.paid) cost.shard->budget.Pay(-cost.units, terms);
  turn.paid.clear();
  --places_;
}

void Throttle::ForgetAbsent(BudgetTerms terms) {
  if (turns_.empty() || terms.now < next_sweep_) return;
  next_sweep_ = terms.now + std::chrono::seconds(1);
  const auto absent = [&](const auto& each) { return terms.now > each.second.refusal.due + kTurnKept; };
  for (auto& each : turns_) {
    if (absent(each)) Vacate(each.second, terms);
  }
  absl::erase_if(turns_, absent);
  if (turns_.empty()) turns_.rehash(0);
}

void Throttle::Reset(BudgetTerms terms) {
  for (auto& [caller, turn] : turns_) Vacate(turn, terms);
  turns_.clear();
}

}  // namespace braid
