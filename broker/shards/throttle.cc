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

std::optional<Throttle::Refusal> Throttle::Admit(std::uint64_t caller, const ShardCosts& costs, Allowance allowance) {
  ForgetAbsent(allowance);
  if (const auto found = turns_.find(caller); found != turns_.end() && !found->second.paid.empty()) {
    Turn& turn = found->second;
    if (allowance.now < turn.refusal.due) return turn.refusal;
    if (std::abs(TotalUnits(turn.paid) - TotalUnits(costs)) < kRoundingUnits) {
      turn = {.refusal = {.due = allowance.now}};  // It is known to come back, so its next request can have a place.
      --places_;
      return std::nullopt;
    }
    Vacate(turn, allowance);
  }
  return AdmitOrQueue(caller, costs, allowance);
}

std::optional<Throttle::Refusal> Throttle::AdmitOrQueue(std::uint64_t caller, const ShardCosts& costs,
                                                        Allowance allowance) {
  const auto shortfall = [&](const ShardCost& cost) { return cost.units - cost.shard->budget.Balance(allowance); };
  const auto pay = [&] {
    for (const ShardCost& cost : costs) cost.shard->budget.Pay(cost.units, allowance);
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
  const bool came_back = !is_new && allowance.now >= turn.refusal.due;
  // No amount of waiting fills a bucket that far, so it need not prove itself unless others are in line.
  const double excess = std::max(worst.units - allowance.rate, 0.0);
  const bool first_in_line = is_new && excess > 0 && missing <= worst.units;
  const bool placed = (came_back || first_in_line) && places_ < kPlacesMax;

  const double awaited = placed ? missing : std::max(missing - excess, std::min(missing, allowance.rate));
  const std::chrono::duration<double> wait(awaited / allowance.rate);
  // A sliver of a small throughput can owe for longer than the clock can count.
  const auto bounded = std::min<std::chrono::duration<double>>(wait, std::chrono::days(30));
  Refusal refusal{worst.shard, allowance.now + std::chrono::ceil<SteadyClock::duration>(bounded)};
  if (is_new || came_back) turn.refusal = refusal;
  if (placed) {
    pay();
    turn.paid = costs;
    ++places_;
  }
  return refusal;
}

void Throttle::Vacate(Turn& turn, Allowance allowance) {
  if (turn.paid.empty()) return;
  for (const ShardCost& cost : turn.paid) cost.shard->budget.Pay(-cost.units, allowance);
  turn.paid.clear();
  --places_;
}

void Throttle::ForgetAbsent(Allowance allowance) {
  if (turns_.empty() || allowance.now < next_sweep_) return;
  next_sweep_ = allowance.now + std::chrono::seconds(1);
  const auto absent = [&](const auto& each) { return allowance.now > each.second.refusal.due + kTurnKept; };
  for (auto& each : turns_) {
    if (absent(each)) Vacate(each.second, allowance);
  }
  absl::erase_if(turns_, absent);
  if (turns_.empty()) turns_.rehash(0);
}

void Throttle::Reset(Allowance allowance) {
  for (auto& [caller, turn] : turns_) Vacate(turn, allowance);
  turns_.clear();
}

}  // namespace braid
