// One partition's key data: it follows the log, in steps that the store's threads take.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <mutex>

#include "broker/keys/partition_index.h"
#include "broker/keys/write_gate.h"

namespace braid {

class HistoryIndex;
class RowIndex;

// Safe to call from any thread.
class KeyPartition : public std::enable_shared_from_this<KeyPartition> {
 public:
  // `created` tells the hub from one with the same id in another data directory.
  static std::shared_ptr<KeyPartition> Make(KeyContext& context, PartitionName name, Timestamp created,
                                            std::shared_ptr<const HubSettings> settings,
                                            std::shared_ptr<PartitionLog> log);
  ~KeyPartition();

  PartitionId id() const { return name_.partition; }
  PartitionLog& log() const { return *log_; }
  // One of these two is null.
  HistoryIndex* history() const { return history_.get(); }
  RowIndex* rows() const { return rows_.get(); }
  PartitionIndex& index() const;

  // These never wait for the disk.
  void Append(KeyedAppend append) { gate_->Append(std::move(append)); }
  void Configure(std::shared_ptr<const HubSettings> settings);
  IndexProgress progress() const;
  // kUnavailable unless everything before `next` is indexed.
  absl::Status CheckReached(Sequence next) const;
  // Unless that is so already, wakes `waiter` once it is, or never will be, and returns true.
  bool Wait(Sequence next, const std::shared_ptr<LogWaiter>& waiter);
  void StopWaiting(const LogWaiter* waiter);

  // These need a lease on the database.
  // Takes up the stored position. True if what was stored had to be erased.
  absl::StatusOr<bool> Load();
  // Writes what is held in memory, and gives the position that the next flush will make durable.
  absl::StatusOr<Sequence> Save();
  void Flushed(Sequence saved);

  // Waits for the step under way. Nothing is written after it, and everything is answered with `reason`.
  void Remove(const absl::Status& reason);

  // The rest are for a cluster, and all but held() may wait for the disk.
  bool held() const { return held_; }
  // Until Resume(), everything is kNotOwner. What is not erased spares the work if the partition comes back.
  void Suspend(bool erase);
  // Lets appends through, and has queries wait until StartIndexing(). Gives the turn that the calls below name.
  std::uint64_t Resume();
  // How far what is on this disk has come.
  Sequence StoredNext();
  // Replaces that by the pieces of an export, in order and then an empty one. `progress` is kept between the calls.
  absl::Status Import(std::uint64_t turn, std::string_view piece, bool first, std::string& progress);
  void StartIndexing(std::uint64_t turn);
  // All of its entries, as they were at one moment. Gives how far they have come at least.
  absl::StatusOr<Sequence> Export(std::size_t piece_bytes, absl::FunctionRef<absl::Status(std::string_view)> take);

 private:
  struct Waiting {
    Sequence next = 0;
    std::weak_ptr<LogWaiter> waiter;
  };

  KeyPartition(KeyContext& context, PartitionName name, Timestamp created, std::shared_ptr<PartitionLog> log);

  void Close(const absl::Status& reason);
  void WantStep(Urgency urgency);
  void Step(Urgency urgency);
  std::shared_ptr<const HubSettings> settings() const;
  void WarnIfLarge(const HubSettings& hub, std::string_view key, std::uint64_t before, std::uint64_t after);

  // These need step_mutex_ and a lease.
  void StepWithIndex();
  // Each gives the bytes that it took in.
  absl::StatusOr<std::uint64_t> ReadOn();
  absl::StatusOr<std::uint64_t> TakeIn(std::span<const OpenedBatch> batches, IndexProgress progress, bool save);
  bool MatchesLog(const IndexProgress& progress) const;
  absl::Status Restart();
  void StartFrom(IndexProgress progress);
  void Publish(std::uint64_t bytes_read);
  void HoldCompaction();
  void CountMemory();

  KeyContext& context_;
  const PartitionName name_;
  const Timestamp created_;
  const std::shared_ptr<PartitionLog> log_;
  std::unique_ptr<HistoryIndex> history_;
  std::unique_ptr<RowIndex> rows_;
  std::shared_ptr<WriteGate> gate_;

  std::atomic<bool> held_ = true;

  std::mutex step_mutex_;  // Taken after a lease, and before mutex_.
  bool live_ = true;
  bool removed_ = false;
  std::uint64_t turn_ = 0;
  IndexProgress progress_;
  Sequence saved_ = 0;
  Sequence flushed_ = 0;
  Sequence compacted_seen_ = 0;  // When a rebuild began. Not stored, so one that a restart interrupts begins again.
  Sequence end_at_load_ = INT64_MAX;
  std::uint64_t counted_memory_ = 0;
  bool read_failed_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<const HubSettings> settings_;
  absl::Status closed_;
  WriteGate::Standing standing_;
  IndexProgress published_;
  absl::flat_hash_map<const LogWaiter*, Waiting> waiters_;
  std::array<bool, 3> queued_{};  // By urgency.
  bool stepping_ = false;
  std::optional<Urgency> step_again_;
};

}  // namespace braid
