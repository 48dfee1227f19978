#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string_view>

#include "braid/types.h"
#include "protocol/request_units.h"

namespace braid {

class ShardMap;

// What one batch costs and which shards pay, gathered while it is admitted.
class WriteBill {
 public:
  // For each event. `key` does not outlive the call.
  void Count(std::optional<std::string_view> key, std::size_t bytes) {
    bytes_ += bytes;
    if (!key) {
      keyless_bytes_ += bytes;
    } else if (divided_) {
      CountInShard(*key, bytes);
    }
  }
  std::uint32_t charge() const { return WriteCharge(bytes_); }

  // Tells the batch's retries from other requests, so that it can keep its place while it is throttled.
  void Identify(std::string_view batch);
  // Lets the batch in unpaid, whatever its shards have left.
  void Waive() { limited_ = false; }
  bool limited() const { return limited_; }

 private:
  friend class ShardLedger;

  void CountInShard(std::string_view key, std::size_t bytes);

  std::shared_ptr<const ShardMap> map_;
  PartitionId partition_ = 0;
  bool divided_ = false;  // Whether the partition has several shards.
  bool limited_ = false;  // Whether the batch must fit in the hub's throughput.
  std::uint64_t caller_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t keyless_bytes_ = 0;
  absl::flat_hash_map<std::size_t, std::uint64_t> keyed_bytes_;  // By index in the map, if it is divided.
};

}  // namespace braid
