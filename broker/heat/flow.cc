#include "broker/heat/flow.h"

#include <cmath>
#include <numbers>

#include "broker/keys/key_layout.h"

namespace braid {
namespace {

constexpr Duration kLiveHalfLife = std::chrono::milliseconds(1500);
// The traffic of the last few seconds has about this many samples, which puts a share within a third of a point.
constexpr double kLiveSamples = 8192;
constexpr double kStrideMax = 1024;
// A short burst is hot only if it is worth this many seconds at the hot rate.
constexpr double kEvidenceSeconds = 5;
// A hot key stays so down to this part of the rate and the share.
constexpr double kStayingPart = 0.5;
// Of the mean of the other keys, or of a partition's fair share.
constexpr double kStandingOut = 2;
constexpr double kStillStandingOut = 1.5;
// A count that has decayed below this is forgotten.
constexpr double kNegligibleCount = 0.1;
constexpr std::size_t kShortKeyBytes = 64;
constexpr std::size_t kSketchBytesPerKey = 288;  // With its index, and a short name.

double InSeconds(SteadyClock::duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

void Flow::Traffic::Add(double more_count, double more_events, double more_bytes, Warmth worth) {
  count.Add(more_count, worth);
  events.Add(more_events, worth);
  bytes.Add(more_bytes, worth);
}

void Flow::Traffic::Scale(Warmth by) {
  for (Warmth* sum : {&count, &events, &bytes}) sum->Scale(by);
}

Flow::Flow(FlowRules rules, std::uint32_t partitions, Allowance& memory, SteadyTime now)
    : rules_(rules),
      lifetime_{InSeconds(rules.half_life) / std::numbers::ln2,
                InSeconds(std::min(rules.half_life, kLiveHalfLife)) / std::numbers::ln2},
      evidence_(rules.hot_rate * std::min(kEvidenceSeconds, lifetime_.slow)),
      started_(now),
      memory_(memory),
      claim_(memory.Take(kSketchKeys * kSketchBytesPerKey)),
      now_(now),
      origin_(now),
      partitions_(partitions),
      sketch_(claim_ ? kSketchKeys : kSketchKeysMin) {}

void Flow::MoveTo(SteadyTime now) {
  if (now - now_ < std::chrono::milliseconds(1)) return;
  now_ = now;
  const double age = InSeconds(now - origin_);
  if (age < 100 * lifetime_.live) {  // Far from overflowing.
    worth_ = {std::exp(age / lifetime_.slow), std::exp(age / lifetime_.live)};
    return;
  }
  Rescale({std::exp(-age / lifetime_.slow), std::exp(-age / lifetime_.live)});
  origin_ = now;
  worth_ = {1, 1};
}

void Flow::Rescale(Warmth by) {
  total_.Scale(by);
  sampled_.Scale(by);
  sampled_with_key_.Scale(by);
  bookkeeping_.Scale(by);
  elsewhere_.Scale(by);
  for (PartitionTraffic& partition : partitions_) {
    partition.exact.Scale(by);
    partition.sampled.Scale(by);
    partition.bookkeeping.Scale(by);
    partition.elsewhere.Scale(by);
  }
  sketch_.Decay(by.slow);
  for (TrackedKey& key : keys_) key.traffic.Scale(by);
}

void Flow::Count(PartitionId partition, double count, double events, double bytes) {
  total_.Add(count, events, bytes, worth_);
  partitions_[partition].exact.Add(count, events, bytes, worth_);
}

void Flow::CountElsewhere(PartitionId partition, double count) {
  for (Warmth* sum : {&elsewhere_, &sampled_, &sampled_with_key_, &partitions_[partition].elsewhere})
    sum->Add(count, worth_);
}

void Flow::Sample(PartitionId partition, std::optional<std::string_view> key, double stride, double events,
                  double bytes) {
  sampled_.Add(stride, worth_);
  partitions_[partition].sampled.Add(stride, worth_);
  if (!key) return;
  const bool bookkeeping = rules_.feed && key->starts_with(' ');
  (bookkeeping ? bookkeeping_ : sampled_with_key_).Add(stride, worth_);
  if (bookkeeping) partitions_[partition].bookkeeping.Add(stride, worth_);

  const std::uint64_t id = StoreHash(*key) + partition;
  const std::size_t slot = SlotOf(sketch_.Add(id, stride * worth_.slow));
  const bool added = slot == keys_.size();
  TrackedKey& tracked = added ? keys_.emplace_back() : keys_[slot];
  if (added || tracked.id != id) tracked = {.id = id, .partition = partition, .bookkeeping = bookkeeping};
  if (!tracked.name) {
    if (key->size() > kShortKeyBytes) tracked.name_claim = memory_.Take(key->size());
    if (key->size() <= kShortKeyBytes || tracked.name_claim) tracked.name.emplace(*key);
  }
  tracked.traffic.Add(stride, stride * events, stride * bytes, worth_);

  const Warmth count = tracked.traffic.count;
  if (bookkeeping || !IsFast(count, true)) return;
  if (const auto hot = hot_.find(id); hot != hot_.end()) {
    hot->second = now_;
  } else if (IsFast(count, false) &&
             std::max(count.slow / sampled_.slow, count.live / sampled_.live) >= rules_.hot_share &&
             std::ranges::count(candidates_, id, &Candidate::first) == 0) {
    candidates_.emplace_back(id, *key);
  }
}

Flow::TrackedKey* Flow::Find(std::uint64_t id) {
  const Sketch::Entry* entry = sketch_.Find(id);
  return entry == nullptr ? nullptr : &keys_[SlotOf(*entry)];
}

void Flow::Promote() {
  for (const auto& [id, name] : candidates_) {
    TrackedKey* key = Find(id);
    if (key == nullptr || !HasShare(*key, false)) continue;
    if (!key->name) key->name.emplace(name);
    hot_[id] = now_;
    ++hot_version_;
  }
  candidates_.clear();
}

void Flow::Demote() {
  absl::erase_if(hot_, [&](const auto& hot) {
    TrackedKey* key = Find(hot.first);
    // A key that comes in bursts stays hot between them.
    if (key != nullptr && HasShare(*key, true) &&
        (now_ - hot.second < rules_.half_life ||
         key->traffic.count.slow >= rules_.hot_rate * lifetime_.slow * worth_.slow)) {
      return false;
    }
    if (key != nullptr && key->name && key->name->size() > kShortKeyBytes && !key->name_claim) key->name.reset();
    ++hot_version_;
    return true;
  });
}

bool Flow::IsFast(Warmth count, bool hot) const {
  const double at_hot_rate = rules_.hot_rate * lifetime_.live * worth_.live;
  if (hot) return count.live >= kStayingPart * at_hot_rate;
  return count.live >= at_hot_rate && count.slow >= evidence_ * worth_.slow;
}

bool Flow::HasShare(const TrackedKey& key, bool hot) const {
  const auto in = [&](Memory memory) {
    return key.traffic.count.*memory > 0 &&
           key.traffic.count.*memory >= (hot ? kStayingPart : 1) * rules_.hot_share * sampled_.*memory &&
           StandsOut(key, memory, hot ? kStillStandingOut : kStandingOut);
  };
  return in(&Warmth::slow) || (rules_.eager && in(&Warmth::live));
}

// Each of a few equal keys has a large share, and none is hot.
bool Flow::StandsOut(const TrackedKey& key, Memory memory, double factor) const {
  const double own = key.traffic.count.*memory;
  double others_needed = factor * (sampled_with_key_.*memory - own) / own;
  if (others_needed <= 1) return true;
  // Another node's partition that is written to has a key at least.
  for (std::size_t i = 0; elsewhere_.slow > 0 && i < partitions_.size(); ++i) {
    if (partitions_[i].elsewhere.*memory >= kNegligibleCount * worth_.*memory && --others_needed <= 0) return true;
  }
  for (const Sketch::Entry& entry : sketch_.entries()) {
    if (keys_[SlotOf(entry)].bookkeeping) continue;
    const double weight = memory == &Warmth::slow ? entry.weight : keys_[SlotOf(entry)].traffic.count.live;
    if (entry.key != key.id && weight >= kNegligibleCount * worth_.*memory && --others_needed <= 0) return true;
  }
  return false;
}

bool Flow::IsHot(const PartitionTraffic& partition, std::size_t sharers) const {
  const auto of_users = [](Warmth exact, Warmth sampled, Warmth bookkeeping) {
    const auto left = [&](Memory memory) {
      return bookkeeping.*memory > 0 ? 1 - (bookkeeping.*memory / sampled.*memory) : 1;
    };
    exact.Scale({left(&Warmth::slow), left(&Warmth::live)});
    return exact;
  };
  const Warmth count = of_users(partition.exact.count, partition.sampled, partition.bookkeeping);
  const Warmth total = of_users(total_.count, sampled_, bookkeeping_);
  const double part = partition.hot ? kStayingPart : 1;
  const double factor = partition.hot ? kStillStandingOut : kStandingOut;
  const double fair = 1.0 / static_cast<double>(std::max<std::size_t>(sharers, 1));
  // One of two partitions cannot take more than twice its share, so going part of the way to all of it is enough.
  const double share = std::min(factor * fair, fair + ((1 - fair) * (factor - 1) / 2));
  return sharers > 1 && count.slow >= share * (total.slow + elsewhere_.slow) && Rate(count) >= part * rules_.hot_rate &&
         count.slow >= part * evidence_ * worth_.slow;
}

std::uint32_t Flow::stride() const {
  return static_cast<std::uint32_t>(std::clamp(total_.count.live / worth_.live / kLiveSamples, 1.0, kStrideMax));
}

bool Flow::cold() const {
  return total_.count.slow + total_.events.slow + elsewhere_.slow < kNegligibleCount * worth_.slow;
}

std::vector<std::string> Flow::HotKeys() const {
  std::vector<std::string> names;
  for (const auto& [id, last_fast] : hot_) {
    const Sketch::Entry* entry = sketch_.Find(id);
    if (entry != nullptr && keys_[SlotOf(*entry)].name) names.push_back(*keys_[SlotOf(*entry)].name);
  }
  return names;
}

// Young traffic is averaged over its own age. A rise shows within seconds, and a fall takes the half-life.
double Flow::Rate(Warmth sum) const {
  const double age = std::max(InSeconds(now_ - started_), 1.0);
  const auto in = [&](Memory memory) {
    return sum.*memory / worth_.*memory / (lifetime_.*memory * -std::expm1(-age / lifetime_.*memory));
  };
  return std::max(in(&Warmth::slow), in(&Warmth::live));
}

HeatLevel Flow::LevelOf(const Traffic& traffic, Warmth sampled, bool hot) const {
  return {sampled.slow / worth_.slow, Rate(traffic.count), Rate(traffic.events), Rate(traffic.bytes), hot};
}

FlowView Flow::View(std::size_t sharers) {
  FlowView view{.elsewhere = LevelOf({elsewhere_, elsewhere_, {}}, elsewhere_, false)};
  for (PartitionTraffic& partition : partitions_) {
    partition.hot = IsHot(partition, sharers);
    view.partitions.push_back(LevelOf(partition.exact, partition.sampled, partition.hot));
  }
  for (const TrackedKey& key : keys_) {
    if (!key.name || key.traffic.count.slow < kNegligibleCount * worth_.slow) continue;
    view.keys.push_back({*key.name, key.partition, LevelOf(key.traffic, key.traffic.count, hot_.contains(key.id))});
  }
  std::ranges::sort(view.keys, [](const KeyHeat& a, const KeyHeat& b) {
    return std::tie(b.level.weight, a.key, a.partition) < std::tie(a.level.weight, b.key, b.partition);
  });
  return view;
}

}  // namespace braid
