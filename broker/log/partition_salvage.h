// Makes a damaged partition of a stopped broker readable from end to end.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "broker/log/journal.h"
#include "broker/log/segment_files.h"

namespace braid {

struct SalvagePlan {
  PartitionId partition = 0;
  std::set<Sequence> segments;  // The first sequences of those to write again.
  Sequence next_min = 0;        // Sequences below this are known to have been given out.
};

// Recovers the partition as a start does, and replaces each planned segment with one that has its good batches, and
// batches without records for what is lost. The original is copied aside first, and the replacement is committed as
// compaction's is, so a crash leaves one or the other. Returns the paths of the copies.
absl::StatusOr<std::vector<std::string>> SalvagePartition(LogContext& context, const JournalContents& journal,
                                                          HubId hub, const HubSettings& settings,
                                                          const SalvagePlan& plan);

// Makes durable what an interrupted salvage of the hub had done, which a check already takes for whole.
absl::Status SettleSalvage(Disk& disk, HubId hub);

// What a start makes of one partition.
absl::StatusOr<LogBounds> RecoverPartition(LogContext& context, const JournalContents& journal, HubId hub,
                                           const HubSettings& settings, PartitionId id, const FoundPartition& found);

}  // namespace braid
