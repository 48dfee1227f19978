// The work that a node does on the partitions that it takes and holds. All of it waits for the bucket and for etcd.
#pragma once

#include "broker/cluster/bucket/bucket_partition.h"

namespace braid {

using BucketPartitions = std::vector<std::shared_ptr<BucketPartition>>;

// Reads them as their last owners left them, and holds them. All or none, but one that is damaged is held out of use.
absl::Status TakeOver(BucketContext& context, const BucketPartitions& partitions, Tenure tenure);

// Replaces the entries of their flushes by one each, and merges their small extents into an object that they share.
absl::Status Fold(BucketContext& context, const BucketPartitions& partitions);

// If it is due, moves the partition's folded entries into its manifest. On the way, small extents are merged into
// objects of its own, and old ones are compacted. `rested` is the time since it was last compacted.
// Returns whether it was.
absl::StatusOr<bool> SealIfDue(BucketContext& context, BucketPartition& partition, Duration rested);

}  // namespace braid
