// One hub's shards in the catalog, and the changes to their map. A split is stored before any request can see it.
#pragma once

#include <atomic>
#include <memory>

#include "broker/catalog/catalog.h"
#include "broker/shards/median_finder.h"
#include "broker/shards/shard_ledger.h"

namespace braid {

std::size_t ShardsFor(std::optional<std::uint32_t> throughput);
// A shard's estimate is stored each time that this much has been written to it.
std::uint64_t SaveStepFor(std::uint64_t shard_bytes_max);

// Calls are made one at a time.
class ShardSplits {
 public:
  struct Loaded {
    ShardMap map;
    bool as_stored = false;
  };

  // The stored map, or a hub's first. `events` is how many the hub has ever stored.
  static absl::StatusOr<Loaded> Load(Catalog& catalog, const HubRecord& hub, std::uint64_t events);

  ShardSplits(Catalog& catalog, HubId hub, ShardLedger& ledger, std::uint64_t events, bool as_stored);

  // These wait for the disk. After a failure, the map is as it was.
  absl::StatusOr<ShardList> SplitAt(const Shard& shard, const MedianFinder::Cut& cut);
  absl::Status SplitUntil(std::size_t count);

  // Shows requests the stored map, which another node may have changed. With `sizes`, even if only they differ.
  absl::Status Reload(const HubRecord& hub, std::uint64_t events, bool sizes);

  // These do not wait. What fails to be stored goes with the next.
  // Stores the estimates that are `step` or more from the catalog's.
  void SaveEstimates(std::uint64_t step);
  // With nothing being written, so that the next start can trust every estimate.
  void SaveAtStop(std::uint64_t events);
  // Whether the catalog's map may differ in more than estimates.
  bool stale() const { return *stale_; }

 private:
  absl::Status Replace(const ShardList& parts);
  void Commit(const ShardMap& map, const ShardList& changed, Callback<absl::Status> done);

  Catalog& catalog_;
  const HubId hub_;
  ShardLedger& ledger_;
  std::uint64_t events_;  // The estimates count at least the hub's first so many.
  ShardId next_id_ = 0;
  const std::shared_ptr<std::atomic<bool>> stale_;  // Shared with commits, which may outlast this.
};

}  // namespace braid
