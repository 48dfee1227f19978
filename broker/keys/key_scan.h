// The sizes of many keys, read from the index. Partitions that another node holds have none here.
#pragma once

#include <memory>
#include <vector>

#include "broker/keys/hub_keys.h"

namespace braid {

inline constexpr std::size_t kLargestKeysMax = 10'000;

struct KeyRange {
  PartitionId partition = 0;
  HashRange hashes;
};

// A key is counted in each partition that has it.
struct MeasuredKey {
  std::string key;
  PartitionId partition = 0;
  Tally size;
};

struct LargestKeys {
  std::vector<MeasuredKey> keys;  // Largest first.
  std::uint64_t key_count = 0;    // These two are of all keys that were read.
  Tally total;
  double scanned = 1;  // The part of the ranges that was read, by the bytes of their logs.
};

// As far as the index has come, in order of hash. It waits for the disk.
absl::Status VisitKeySizes(const HubKeys& keys, KeyRange range, PartitionIndex::SizeVisitor visit);

// Reads every key in the ranges, once the index has passed the writes acknowledged so far. With `time_max`, it
// begins no further range after that long, and takes first those that may have the largest keys.
void FindLargestKeys(std::shared_ptr<HubKeys> keys, std::vector<KeyRange> ranges, std::size_t count,
                     Callback<absl::StatusOr<LargestKeys>> done, std::optional<Duration> time_max = {});

// Fills in the size of each key, as far as the index has come.
void MeasureKeys(std::shared_ptr<HubKeys> keys, std::vector<MeasuredKey> wanted,
                 Callback<absl::StatusOr<std::vector<MeasuredKey>>> done);

}  // namespace braid
