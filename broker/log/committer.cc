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
  std::vector<Part> small;
  std::vector<Part> large;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    PartitionWrite write = partitions[i]->Prepare(refusals[i].ok() ? context_.health() : refusals[i], disk_room);
    bytes_written_ += write.bytes.size;
    const bool apart =
        write.need == PartitionWrite::Need::kSegmentSync || write.bytes.size >= context_.options().direct_bytes_min;
    (apart ? large : small).push_back({partitions[i].get(), std::move(write)});
  }
  MakeJournalRoom(small, large);

  // Copying and syncing are each a good part of the time, and the disk merges flushes that arrive together, so large
  // writes run side by side.
  std::atomic<std::size_t> taken = 0;
  const auto commit_large = [&] {
    for (std::size_t next = taken++; next < large.size(); next = taken++) {
      large[next].partition->Write(large[next].write);
      SyncAndPublish(large[next]);
    }
  };
  const std::size_t helpers = std::min(large.size() - (small.empty() ? 1 : 0), kSyncThreads);
  std::latch finished(static_cast<std::ptrdiff_t>(helpers));
  for (std::size_t helper = 0; helper < helpers; ++helper) {
    syncers_.Post([&] {
      commit_large();
      finished.count_down();
    });
  }
  CommitSmall(small);
  commit_large();
  finished.wait();
  return true;
}

void Committer::SyncAndPublish(Part& part) {
  if (part.write.need != PartitionWrite::Need::kNothing) part.write.failure = part.write.segment->Sync();
  part.partition->Publish(std::move(part.write));
}

// Moves to `large` the writes that the journal cannot take.
void Committer::MakeJournalRoom(std::vector<Part>& small, std::vector<Part>& large) {
  const auto entry_size = [](const Part& part) {
    return part.write.need == PartitionWrite::Need::kNothing ? 0 : Journal::kEntryHeaderBytes + part.write.bytes.size;
  };
  std::size_t wanted = 0;
  for (const Part& part : small) wanted += entry_size(part);
  for (const std::size_t room = journal_.MakeRoom(wanted); wanted > room; small.pop_back()) {
    wanted -= entry_size(small.back());
    large.push_back(std::move(small.back()));
  }
}

void Committer::CommitSmall(std::vector<Part>& small) {
  std::vector<Part*> durable;
  std::vector<const SegmentWrite*> entries;
  for (Part& part : small) {
    part.partition->Write(part.write);
    if (part.write.need == PartitionWrite::Need::kNothing) {
      part.partition->Publish(std::move(part.write));
    } else {
      durable.push_back(&part);
      entries.push_back(&part.write.bytes);
    }
  }
  if (entries.empty()) return;
  if (!journal_.Write(entries).ok()) {
    for (Part* part : durable) SyncAndPublish(*part);
    return;
  }
  const absl::Status synced = journal_.Sync();
  ++journal_syncs_;
  for (Part* part : durable) {
    part->write.failure = synced;
    part->partition->Publish(std::move(part->write));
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
