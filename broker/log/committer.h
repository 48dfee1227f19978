// Group commit. Each round takes what every partition has queued, writes it to the segments, makes it durable with as
// few syncs as it can, and answers. The next round starts at once, with whatever arrived meanwhile.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "broker/log/journal.h"
#include "broker/log/local_partition.h"

namespace braid {

class Committer {
 public:
  Committer(LogContext& context, Journal& journal)
      : context_(context), journal_(journal), syncers_("braid-sync", context.options().threads ? kSyncThreads : 0) {}

  // From any thread.
  void Schedule(std::shared_ptr<LocalPartition> partition);
  // No round takes its partitions while `schedule` runs.
  void HoldDuring(absl::FunctionRef<void()> schedule);
  // Returns once the round that is under way, if any, has ended.
  void AwaitRound();
  // Makes WaitForWork() return false once nothing is scheduled.
  void Stop();
  std::uint64_t bytes_written() const { return bytes_written_; }
  std::uint64_t journal_syncs() const { return journal_syncs_; }

  // From one thread.
  bool WaitForWork();
  // False if nothing was scheduled.
  bool CommitRound();

 private:
  using Partitions = std::vector<std::shared_ptr<LocalPartition>>;

  struct Part {
    LocalPartition* partition;
    PartitionWrite write;
  };

  static constexpr std::size_t kSyncThreads = 7;

  Partitions TakeScheduled();
  // For each partition, why it cannot be written to, if so.
  std::vector<absl::Status> RollSegments(const Partitions& partitions);
  std::uint64_t DiskRoom();
  void MakeJournalRoom(std::vector<Part>& small, std::vector<Part>& large);
  void CommitSmall(std::vector<Part>& small);
  static void SyncAndPublish(Part& part);

  LogContext& context_;
  Journal& journal_;
  WorkerPool syncers_;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::atomic<std::uint64_t> journal_syncs_ = 0;
  std::mutex round_mutex_;
  std::mutex hold_mutex_;  // Taken after round_mutex_, and before mutex_.
  bool was_full_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<LocalPartition>> scheduled_;
  bool stopped_ = false;
};

}  // namespace braid
