// A PartitionLog whose batches are in the bucket. Every node has one for every partition, and knows its bounds from the
// commit records. Only the node that holds it knows its extents and producers, and reads or writes it.
//
// The methods are in bucket_partition.cc (its state) and bucket_reads.cc.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "broker/cluster/bucket/bucket_context.h"
#include "broker/cluster/bucket/extent_writer.h"
#include "broker/log/partition_log.h"
#include "broker/log/producer_table.h"

namespace braid {

class Flusher;

// One time that a node holds a partition. Whatever was begun under another has no effect.
struct Tenure {
  SessionId session = 0;
  std::uint64_t epoch = 0;

  friend bool operator==(const Tenure&, const Tenure&) = default;
};

struct StagedAppend {
  AppendRequest request;
  Callback<absl::StatusOr<Appended>> done;
  absl::StatusOr<Appended> result = Appended();
};

// One partition's part in one flush.
struct StagedWrite {
  std::vector<StagedAppend> appends;
  Tenure tenure;
  CommitEntry entry;  // With no extent if nothing is new.
  absl::flat_hash_map<std::int64_t, ProducerState> producers;
};

// What etcd and the bucket hold of a partition.
struct StoredPartition {
  SealRecord seal;
  Sequence start = 0;
  LogEnd folded;
  LogEnd end;
  std::vector<Extent> extents;
  ProducerTable producers;
  absl::Status fault;  // Why the rest cannot be known.
};

// What upkeep decides by.
struct PartitionState {
  Tenure tenure;
  std::shared_ptr<const HubSettings> settings;
  SealRecord seal;
  Sequence start = 0;
  LogEnd folded;
  LogEnd end;
  std::uint64_t bytes = 0;
  Sequence hold = 0;
};

class BucketPartition final : public PartitionLog, public std::enable_shared_from_this<BucketPartition> {
 public:
  BucketPartition(BucketContext& context, Flusher& flusher, PartitionName name)
      : context_(context), flusher_(flusher), name_(name) {}

  void Append(AppendRequest request, Callback<absl::StatusOr<Appended>> done) override;
  absl::StatusOr<std::optional<Appended>> Recall(const ProducerStamp& one_off) const override;
  void Read(Sequence from, std::size_t bytes_max, Callback<absl::StatusOr<Buffer>> done) override;
  void ReadPart(Sequence sequence, std::uint32_t offset, std::uint32_t size,
                Callback<absl::StatusOr<Buffer>> done) override;
  void Seek(Timestamp time, Callback<absl::StatusOr<Sequence>> done) override;
  void SeekCreated(Timestamp time, Callback<absl::StatusOr<std::optional<CreatedEvent>>> done) override;
  void Trim(Sequence first, Callback<absl::Status> done) override;
  LogBounds bounds() const override;
  void HoldCompaction(Sequence from) override;
  bool Wait(Sequence next, const std::shared_ptr<LogWaiter>& waiter) override;
  void StopWaiting(const LogWaiter* waiter) override;

  PartitionName name() const { return name_; }
  std::uint32_t hub_partitions() const;
  void Configure(std::shared_ptr<const HubSettings> settings);
  // Answers everything with `reason` from now on.
  void Close(const absl::Status& reason);
  // What has been committed, by whichever node. It is ignored while this one holds the partition.
  void Learn(const LogEnd& end, Sequence first = 0, std::uint64_t removed = 0, Sequence compacted = 0);

  void Take(Tenure tenure, StoredPartition stored);
  // Takes no more appends. Those that are staged are still committed, and then Drop() lets it go.
  void Retire();
  void Drop();

  // The steps of a flush. Stage() gives out sequences and lays the batches out, which nobody else sees yet.
  void Stage(StagedWrite& write, ObjectDraft& draft);
  void Publish(StagedWrite& write, const absl::Status& outcome);
  // After a flush has failed, with all that were staged behind it.
  void Unstage();

  // For upkeep. The state is empty unless it is held.
  std::optional<PartitionState> state() const;
  bool HeldUnder(Tenure tenure) const;
  // Those that end after `from`, up to `to`.
  std::vector<Extent> Extents(Sequence from, Sequence to) const;
  std::size_t CountExtents(Sequence from, Sequence to) const;
  std::string ProducersSince(Sequence first) const;
  // Where retention would have it start.
  Sequence RetainedFrom(Timestamp now) const;
  // How far it is old enough to compact.
  Sequence CompactableTo(Timestamp now) const;
  // Puts the entry in etcd, ahead of any hand-over, unless the tenure is over. It blocks.
  absl::Status CommitUnder(Tenure tenure, MetaEntry entry) const;
  // Queues the move for etcd.
  void MoveStart(Tenure tenure, Sequence first, Callback<absl::Status> done);
  // False if the hold does not allow it.
  bool BeginCompaction(Tenure tenure, Sequence to);
  // Each shows readers the extents that were committed in place of others.
  void Folded(Tenure tenure, const CommitEntry& entry);
  void Sealed(Tenure tenure, const SealRecord& seal, std::span<const Extent> extents);

 private:
  // These need mutex_.
  std::string Describe() const;
  absl::Status CheckHeld() const;
  absl::Status CheckReadable(Sequence from) const;
  std::deque<Extent>::const_iterator Holding(Sequence sequence) const;
  Sequence OldBefore(std::optional<Duration> age, std::optional<std::uint64_t> bytes_after, Timestamp now) const;
  void Replace(Sequence from, Sequence to, std::span<const Extent> extents);
  void DropBeforeStart();

  // Empty if `may_wait` is false, and it would have to.
  std::optional<absl::StatusOr<Buffer>> ReadNow(Sequence from, std::size_t bytes_max, bool may_wait);
  absl::StatusOr<Buffer> ReadPartNow(Sequence sequence, std::uint32_t offset, std::uint32_t size);
  absl::StatusOr<Sequence> SeekNow(Timestamp time);
  absl::StatusOr<std::optional<CreatedEvent>> SeekCreatedNow(Timestamp time);
  absl::Status ReadFailure(const Extent& extent, const absl::Status& cause) const;

  BucketContext& context_;
  Flusher& flusher_;
  const PartitionName name_;

  mutable std::mutex mutex_;
  std::shared_ptr<const HubSettings> settings_;
  absl::Status closed_;
  LogEnd end_;
  Sequence start_ = 0;
  std::uint64_t removed_ = 0;
  Sequence compacted_ = 0;
  Sequence hold_ = INT64_MAX;
  LogWaiters waiters_;

  // While it is held.
  Tenure tenure_;
  bool retired_ = false;
  absl::Status fault_;
  SealRecord seal_;
  LogEnd folded_;
  Sequence start_asked_ = 0;
  std::deque<Extent> extents_;
  std::uint64_t bytes_ = 0;
  ProducerTable producers_;
  LogEnd staged_;
  // As they will be, each with where the log will then end.
  absl::flat_hash_map<std::int64_t, std::pair<ProducerState, Sequence>> staged_producers_;
};

}  // namespace braid
