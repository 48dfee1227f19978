// One hub, as every front end uses it. The rules about what may be written and read live here.
#pragma once

#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/hub/ownership.h"
#include "broker/log/partition_log.h"
#include "protocol/limits.h"

namespace braid {

// Safe to call from any thread, and no call waits for the disk.
class Hub {
 public:
  Hub(HubRecord record, std::vector<std::shared_ptr<PartitionLog>> logs, const Limits& limits,
      const Ownership& ownership);

  HubId id() const { return id_; }
  const std::string& name() const { return name_; }
  std::uint32_t partition_count() const { return static_cast<std::uint32_t>(logs_.size()); }
  HubRecord record() const;
  void Configure(HubSettings settings);

  // kUnknownPartition or kNotOwner, unless this node serves the partition.
  absl::Status CheckPartition(PartitionId partition) const;
  // Needs a partition that exists.
  PartitionLog& log(PartitionId partition) const { return *logs_.at(partition); }

  void Append(ProduceEntry entry, Callback<absl::StatusOr<Appended>> done);
  // For each of `partitions`, which must exist, the first sequence enqueued at or after `time`.
  void Seek(const std::vector<PartitionId>& partitions, Timestamp time,
            Callback<absl::StatusOr<std::vector<Sequence>>> done) const;

  // Where a new producer's round-robin starts. Each run of as many producers as partitions covers them all, from a
  // random one, so that producers of a few events each spread evenly whatever pattern they come in.
  PartitionId NextRoundRobinStart();

 private:
  const HubId id_;
  const std::string name_;
  const std::vector<std::shared_ptr<PartitionLog>> logs_;
  const Limits& limits_;
  const Ownership& ownership_;

  mutable std::mutex mutex_;
  HubRecord record_;
  std::minstd_rand random_;
  std::uint32_t run_start_ = 0;
  std::uint32_t run_given_ = 0;
};

}  // namespace braid
