// Finds the keys that are near their limit.
//
// The index knows only a bound on each partition's largest key. So the keys of a partition are read in the background
// if its bound has reached the warning size, and again when it has changed. Other partitions cost nothing.
#pragma once

#include <future>
#include <map>

#include "broker/keys/key_scan.h"
#include "broker/monitor/survey.h"

namespace braid {

// For one thread at a time. No call waits for the disk.
class LargeKeyWatch {
 public:
  // Takes in the scan that has ended, and may begin one. `hubs` are all that the node has.
  void Step(std::span<const std::shared_ptr<Hub>> hubs, SteadyTime now);
  // The largest few, as last scanned, that have at least `bytes_min`.
  std::vector<MeasuredKey> KeysOf(HubId hub, std::uint64_t bytes_min) const;

 private:
  struct Findings {
    std::size_t state = 0;  // A hash of all that could change them.
    SteadyTime began;
    std::vector<MeasuredKey> keys;
  };
  struct Suspects {
    std::shared_ptr<HubKeys> keys;
    std::vector<KeyRange> ranges;
    std::size_t state = 0;
  };
  struct ScanResult {
    absl::StatusOr<LargestKeys> largest;
    SteadyTime ended;
  };

  static Suspects SuspectsOf(const Hub& hub);
  void BeginScan(Suspects suspects, SteadyTime now);
  void EndScan();

  std::map<HubId, Findings> findings_;  // Of the hubs that have suspects.
  HubId scanned_hub_{};
  std::future<ScanResult> scan_;
  SteadyTime rested_;
};

}  // namespace braid
