#include "broker/log/committer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <latch>

#include "protocol/error.h"

namespace braid {

void Committer::Schedule(std::shared_ptr<LocalPartition> partition) {
  {
    const std::lock_guard lock(mutex_);
    scheduled_.push_back(std::move(partition));
  }
  changed_.notify_one();
}

void Committer::HoldDuring(absl::FunctionRef<void()> schedule) {
  const std::lock_guard hold(hold_mutex_);
  schedule();
}

void Committer::AwaitRound() { const std::lock_guard lock(round_mutex_); }

void Committer::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_one();
}

bool Committer::WaitForWork() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stopped_ || !scheduled_.empty(); });
  return !scheduled_.empty();
}

// No more than can stay open from their write to their sync.
Committer::Partitions Committer::TakeScheduled() {
  const std::lock_guard hold(hold_mutex_);
  const std::lock_guard lock(mutex_);
  const auto end =
      scheduled_.begin() + static_cast<int>(std::min(scheduled_.size(), context_.options().open_files_max));
  Partitions partitions(std::make_move_iterator(scheduled_.begin()), std::make_move_iterator(end));
  scheduled_.erase(scheduled_.begin(), end);
  return partitions;
}

bool Committer::CommitRound() {
  const std::lock_guard round(round_mutex_);
  const Partitions partitions = TakeScheduled();
  if (partitions.empty()) return false;

  const std::vector<absl::Status> refusals = RollSegments(partitions);
  std::uint64_t disk_room = DiskRoom();
  std::vector<PartitionWrite> writes(partitions.size());
  std::vector<std::size_t> small;
  std::vector<std::size_t> large;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    PartitionWrite& write = writes[i] =
        partitions[i]->Write(refusals[i].ok() ? context_.health() : refusals[i], disk_room);
    bytes_written_ += write.bytes.size;
    if (write.need == PartitionWrite::Need::kNothing) {
      partitions[i]->Publish(std::move(write));
    } else if (write.need == PartitionWrite::Need::kAnySync && write.bytes.size < context_.options().direct_bytes_min) {
      small.push_back(i);
    } else {
      large.push_back(i);
    }
  }

  if (!small.empty()) Journalise(partitions, writes, small, large);
  if (!large.empty()) SyncSegments(partitions, writes, large);
  return true;
}

// A sync is mostly waiting, and the disk merges flushes that arrive together, so several run at once.
void Committer::SyncSegments(const Partitions& partitions, std::vector<PartitionWrite>& writes,
                             const std::vector<std::size_t>& large) {
  std::atomic<std::size_t> taken = 0;
  const auto work = [&] {
    for (std::size_t next = taken++; next < large.size(); next = taken++) {
      const std::size_t i = large[next];
      writes[i].failure = writes[i].segment->Sync();
      partitions[i]->Publish(std::move(writes[i]));
    }
  };
  const std::size_t helpers = std::min<std::size_t>(large.size() / 2, kSyncThreads);
  std::latch finished(static_cast<std::ptrdiff_t>(helpers));
  for (std::size_t helper = 0; helper < helpers; ++helper) {
    syncers_.Post([&] {
      work();
      finished.count_down();
    });
  }
  work();
  finished.wait();
}

// Commits the `small` writes through the journal, and moves to `large` those that it cannot take.
void Committer::Journalise(const Partitions& partitions, std::vector<PartitionWrite>& writes,
                           std::vector<std::size_t>& small, std::vector<std::size_t>& large) {
  const auto entry_size = [&](std::size_t i) { return Journal::kEntryHeaderBytes + writes[i].bytes.size; };
  std::size_t wanted = 0;
  for (const std::size_t i : small) wanted += entry_size(i);
  for (const std::size_t room = journal_.MakeRoom(wanted); wanted > room; small.pop_back()) {
    wanted -= entry_size(small.back());
    large.push_back(small.back());
  }

  std::vector<const SegmentWrite*> entries;
  entries.reserve(small.size());
  for (const std::size_t i : small) entries.push_back(&writes[i].bytes);
  if (entries.empty() || !journal_.Write(entries).ok()) {
    large.insert(large.end(), small.begin(), small.end());
    return;
  }
  const absl::Status synced = journal_.Sync();
  ++journal_syncs_;
  for (const std::size_t i : small) {
    writes[i].failure = synced;
    partitions[i]->Publish(std::move(writes[i]));
  }
}

std::vector<absl::Status> Committer::RollSegments(const Partitions& partitions) {
  std::vector<absl::Status> refusals(partitions.size(), context_.health());
  std::vector<std::pair<std::size_t, std::shared_ptr<Segment>>> started;
  for (std::size_t i = 0; i < partitions.size() && context_.health().ok(); ++i) {
    absl::StatusOr<std::shared_ptr<Segment>> segment = partitions[i]->StartRoll();
    refusals[i] = segment.status();
    if (segment.ok() && *segment) started.emplace_back(i, *std::move(segment));
  }
  absl::flat_hash_set<HubId> synced;
  for (auto& [i, segment] : started) {
    const HubId hub = partitions[i]->hub();
    refusals[i] = synced.insert(hub).second ? context_.SyncDirectory(HubDirectory(hub)) : context_.health();
    if (refusals[i].ok()) partitions[i]->FinishRoll(std::move(segment));
  }
  return refusals;
}

// The free space above the reserve.
std::uint64_t Committer::DiskRoom() {
  const absl::StatusOr<Disk::Space> space = context_.disk().Measure();
  if (!space.ok()) return UINT64_MAX;  // A write will say what is wrong.
  const std::uint64_t reserve = context_.ReserveOf(*space);
  const std::uint64_t room = space->free - std::min(space->free, reserve);
  const bool full = room < std::min(16 * kMiB, space->total / 20);
  if (full && !was_full_) {
    context_.options().warn(fmt::format("only {} is free under {}; writes are refused below {} (storage.disk_reserve)",
                                        FormatSize(space->free), context_.disk().Describe(""), FormatSize(reserve)));
  }
  was_full_ = full;
  return room;
}

}  // namespace braid
