#include "broker/monitor/large_key_watch.h"

#include <absl/hash/hash.h>

#include "broker/hub/hub.h"
#include "broker/keys/key_limit.h"
#include "broker/monitor/warnings.h"

namespace braid {
namespace {

// Scans share a thread with keys.top, so each is followed by a rest of this many times what it took.
constexpr int kScanRestFactor = 20;

}  // namespace

LargeKeyWatch::Suspects LargeKeyWatch::SuspectsOf(const Hub& hub) {
  Suspects suspects{hub.keys().value_or(nullptr)};
  if (!suspects.keys) return suspects;
  const std::uint64_t warning_bytes = KeyLimit(hub.record().settings).warning_bytes();
  for (const auto& partition : suspects.keys->partitions()) {
    const IndexProgress progress = partition->progress();
    if (progress.largest < warning_bytes) continue;
    suspects.ranges.push_back({partition->id()});
    const LogBounds bounds = partition->log().bounds();
    suspects.state = absl::HashOf(suspects.state, partition->id(), progress.next, bounds.first, bounds.compacted);
  }
  return suspects;
}

void LargeKeyWatch::Step(std::span<const std::shared_ptr<Hub>> hubs, SteadyTime now) {
  if (scan_.valid()) {
    if (scan_.wait_for(Duration(0)) != std::future_status::ready) return;
    EndScan();
  }
  if (now < rested_) return;

  std::map<HubId, Findings> before = std::exchange(findings_, {});
  Suspects next;
  SteadyTime oldest = SteadyTime::max();
  for (const std::shared_ptr<Hub>& hub : hubs) {
    Suspects suspects = SuspectsOf(*hub);
    if (suspects.ranges.empty()) continue;
    const Findings& found = findings_[hub->id()] = std::move(before[hub->id()]);
    if (found.state == suspects.state || found.began >= oldest) continue;
    oldest = found.began;
    next = std::move(suspects);
  }
  if (next.keys) BeginScan(std::move(next), now);
}

void LargeKeyWatch::BeginScan(Suspects suspects, SteadyTime now) {
  scanned_hub_ = suspects.keys->hub().id;
  Findings& found = findings_.at(scanned_hub_);
  found.state = suspects.state;
  found.began = now;
  std::promise<ScanResult> result;
  scan_ = result.get_future();
  FindLargestKeys(std::move(suspects.keys), std::move(suspects.ranges), kWarningsOfKindMax,
                  [result = std::move(result)](absl::StatusOr<LargestKeys> largest) mutable {
                    result.set_value({std::move(largest), SteadyClock::now()});
                  });
}

void LargeKeyWatch::EndScan() {
  ScanResult result = scan_.get();
  Findings& found = findings_.at(scanned_hub_);
  rested_ = result.ended + (result.ended - found.began) * kScanRestFactor;
  if (result.largest.ok()) {
    found.keys = std::move(result.largest->keys);
  } else {
    found.state = 0;  // So that it is tried again.
  }
}

std::vector<MeasuredKey> LargeKeyWatch::KeysOf(HubId hub, std::uint64_t bytes_min) const {
  std::vector<MeasuredKey> keys;
  if (const auto found = findings_.find(hub); found != findings_.end()) keys = found->second.keys;
  std::erase_if(keys, [&](const MeasuredKey& key) { return key.size.bytes < bytes_min; });
  return keys;
}

}  // namespace braid
