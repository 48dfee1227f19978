// A PartitionLog in segment files on this machine.
//
// Appends wait in a queue for the Committer, which alone gives out sequences and writes segments. Readers share
// only a short lock with it. The methods are in six files: local_partition.cc (the PartitionLog calls),
// partition_write.cc (a commit round), partition_upkeep.cc (marks and retention), partition_trim.cc,
// partition_compaction.cc and partition_recovery.cc.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "broker/log/compaction_pass.h"
#include "broker/log/journal.h"
#include "broker/log/partition_cut.h"
#include "broker/log/partition_log.h"
#include "broker/log/producer_table.h"
#include "broker/log/segment_files.h"

namespace braid {

// Retention removes whole segments, so each holds only this part of it.
inline constexpr int kSegmentsPerRetention = 8;

struct QueuedAppend {
  AppendRequest request;
  Callback<absl::StatusOr<Appended>> done;
  absl::StatusOr<Appended> result = Appended();
  bool is_new = false;  // Written in this round, as opposed to refused or recognised as a retry.
  StoredPrefix prefix{};
};

// One partition's part in one commit round.
struct PartitionWrite {
  enum class Need : std::uint8_t {
    kNothing,      // The hub is buffered, or nothing was written.
    kAnySync,      // The journal's or the segment's.
    kSegmentSync,  // It is large, or earlier bytes of the segment are not durable either.
  };

  std::vector<QueuedAppend> appends;
  std::shared_ptr<Segment> segment;
  SegmentWrite bytes;
  Need need = Need::kNothing;
  absl::flat_hash_map<std::int64_t, ProducerState> producers;  // As they will be once this is durable.
  absl::Status failure;                                        // If not OK, the answer to every append.
};

class LocalPartition final : public PartitionLog, public std::enable_shared_from_this<LocalPartition> {
 public:
  // Asks for a place in the next commit round.
  using Schedule = std::function<void(std::shared_ptr<LocalPartition>)>;

  LocalPartition(LogContext& context, Schedule schedule, HubId hub, PartitionId id,
                 std::shared_ptr<const HubSettings> settings);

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

  HubId hub() const { return hub_; }
  PartitionCut Cut() const;
  void Configure(std::shared_ptr<const HubSettings> settings);
  // Answers everything with `reason` from now on.
  void Close(const absl::Status& reason);
  // After Close(), once no round or upkeep is under way. Waits for a pass of compaction to notice.
  absl::Status RemoveFiles();

  // Before anything else.
  absl::Status Recover(const FoundPartition& found, const JournalContents& journal);

  // The steps of a commit round, in order.
  // Makes the next segment's file if one is due; null if not. Its directory must be synced before FinishRoll().
  absl::StatusOr<std::shared_ptr<Segment>> StartRoll();
  void FinishRoll(std::shared_ptr<Segment> segment);
  // Lays out queued batches, taking from `disk_room`. With a `refusal`, will answer them with that instead.
  PartitionWrite Prepare(const absl::Status& refusal, std::uint64_t& disk_room);
  // Writes them to the segment.
  void Write(PartitionWrite& write);
  // Once `write` is as durable as it needs to be, or has failed: shows it to readers, and answers its producers.
  void Publish(PartitionWrite write);

  // Syncs what is committed and marks that in the index file, so that the journal need not hold it, and recovery need
  // not scan it.
  absl::Status Mark();
  // Removes a bounded number of expired or trimmed segments, and returns how many. A table keeps them for Compact().
  absl::StatusOr<std::size_t> ApplyRetention();
  // Makes one pass over the segments that are old enough, if one is due. It can take minutes, but holds up nothing
  // else.
  void Compact(const std::stop_token& stop);

 private:
  // Segments are old if they meet any of these.
  struct AgeRule {
    std::optional<Duration> age;
    std::optional<std::uint64_t> bytes_after;
    bool compacted = false;
  };

  // A stream's tombstones before a sequence, which had removed the events before them by a time.
  struct SpentTombstones {
    Sequence before = 0;
    Timestamp since;
  };

  struct CompactionProgress {
    Sequence clean = 0;  // As in SegmentId.
    Sequence seen = 0;   // Where the segments start that no pass has looked at.
    Timestamp last_pass;
    bool failing = false;
    std::optional<SpentTombstones> tombstones;  // Later ones wait their turn, so each stays one or two retentions.
  };

  // These need mutex_.
  LogBounds BoundsLocked() const;
  absl::Status CheckReadable(Sequence from) const;
  std::uint64_t SegmentBytesMax() const;
  void ScheduleRound();
  std::vector<QueuedAppend> TakeQueued();
  bool MayCompact(Sequence end) const;

  // Answers at once if that needs no wait for the disk, and otherwise from the reader pool.
  template <typename Reading>
  void ReadSoon(Sequence from, Reading read, Callback<absl::StatusOr<Buffer>> done);
  Segment::Answer ReadNow(Sequence from, Segment::Patience patience,
                          absl::FunctionRef<Segment::Answer(Segment*, const Segment::Lookup&)> read);
  absl::StatusOr<Sequence> SeekNow(Timestamp time);
  absl::StatusOr<std::optional<CreatedEvent>> SeekCreatedNow(Timestamp time);
  // Returns whether the start has to move.
  absl::StatusOr<bool> BeginTrim(Sequence first);
  absl::Status FinishTrim(Sequence first);
  std::shared_ptr<const HubSettings> settings() const;
  std::string Describe() const;

  void Stage(PartitionWrite& write, std::uint64_t& disk_room);
  absl::Status WriteStaged(PartitionWrite& write);
  absl::Status WriteMark(bool sync_index);
  absl::Status SaveProducers();
  void RollIfDue(Timestamp now);
  absl::Status RecoverSegments(std::span<const std::shared_ptr<Segment>> segments, const JournalContents& journal);
  absl::Status RecoverSegment(const std::shared_ptr<Segment>& segment, std::optional<SavedIndex> saved, bool last);

  // These need compaction_mutex_.
  absl::StatusOr<std::size_t> CountOld(const AgeRule& rule, Timestamp now, std::size_t count_max);
  absl::Status CompactIfDue(const HubSettings& settings, Timestamp now, const std::stop_token& stop);
  absl::StatusOr<std::vector<SealedSegment>> FindCompactable(const HubSettings& settings, Timestamp now);
  absl::Status RunPass(CompactionJob job, const HubSettings& settings, const std::stop_token& stop);
  bool ReplaceSegments(std::shared_ptr<Segment> segment, Sequence pass_end);
  void NoteCompacted(const SegmentId& id);  // And mutex_.

  LogContext& context_;
  const Schedule schedule_;
  const HubId hub_;
  const PartitionId id_;
  const bool table_;

  std::mutex compaction_mutex_;  // Taken before the others, and held by whatever takes segments away.
  CompactionProgress compaction_;

  std::mutex trim_mutex_;  // Taken before mark_mutex_, and held through each step of a trim.

  std::mutex mark_mutex_;  // Taken before mutex_, and held across syncs.
  MarkCursor mark_cursor_;
  FilePosition marked_bytes_ = 0;
  bool last_mark_failed_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<const HubSettings> settings_;
  absl::Status closed_;
  std::uint64_t owner_epoch_ = 0;
  std::vector<QueuedAppend> queue_;
  bool scheduled_ = false;
  bool roll_wanted_ = false;
  std::vector<std::shared_ptr<Segment>> segments_;  // The last is active. Empty until the first append.
  Sequence start_ = 0;                              // Of the last trim.
  Sequence next_ = 0;
  Timestamp last_enqueued_;
  std::uint64_t bytes_ = 0;
  Sequence compacted_ = 0;
  Sequence hold_ = INT64_MAX;
  FilePosition durable_bytes_ = 0;  // Of the active segment, by its own sync or the journal's.
  std::vector<IndexEntry> recent_;  // Where its last few rounds began, which is where tailing readers ask.
  ProducerTable producers_;
  LogWaiters waiters_;
};

}  // namespace braid
