#include "broker/cluster/bucket/bucket_store.h"

#include <spdlog/spdlog.h>

#include "protocol/error.h"

namespace braid {
namespace {

constexpr Duration kLogUpkeepInterval = std::chrono::milliseconds(500);
// With this many entries of flushes in etcd, a fold does not wait for its interval.
constexpr std::size_t kUnfoldedEntriesMax = 100'000;
constexpr Duration kUpkeepWarningInterval = std::chrono::minutes(1);

}  // namespace

std::shared_ptr<BucketPartition> BucketStore::Find(PartitionName name) {
  const std::lock_guard lock(mutex_);
  if (removed_.contains(name.hub)) return nullptr;
  std::shared_ptr<BucketPartition>& partition = partitions_[name];
  if (!partition) partition = std::make_shared<BucketPartition>(context_, flusher_, name);
  return partition;
}

absl::StatusOr<std::vector<std::shared_ptr<PartitionLog>>> BucketStore::OpenHub(HubId hub,
                                                                                const HubSettings& settings) {
  UpdateHub(hub, settings);
  std::vector<std::shared_ptr<PartitionLog>> logs;
  for (PartitionId id = 0; id < settings.partitions; ++id) {
    if (!logs.emplace_back(Find({hub, id}))) return Error(ErrorCode::kUnknownHub, "the hub has been deleted");
  }
  return logs;
}

void BucketStore::UpdateHub(HubId hub, const HubSettings& settings) {
  const auto shared = std::make_shared<const HubSettings>(settings);
  for (PartitionId id = 0; id < settings.partitions; ++id) {
    if (const auto partition = Find({hub, id})) partition->Configure(shared);
  }
}

absl::Status BucketStore::RemoveHub(HubId hub) {
  BucketPartitions gone;
  std::unique_lock lock(mutex_);
  removed_.insert(hub);
  for (auto at = partitions_.lower_bound({hub, 0}); at != partitions_.end() && at->first.hub == hub;) {
    held_.erase(at->first);
    gone.push_back(partitions_.extract(at++).mapped());
  }
  lock.unlock();
  for (const auto& partition : gone) partition->Close(Error(ErrorCode::kUnknownHub, "the hub has been deleted"));
  return absl::OkStatus();
}

// A record that cannot be read is reported by whoever takes its partition over.
void BucketStore::Follow(const std::string& key, std::string_view value) {
  if (key.starts_with(kCommitPrefix)) {
    for (const CommitEntry& entry : DecodeRecord<CommitRecord>(key, value).value_or(CommitRecord()).entries) {
      if (const auto partition = Find(entry.name)) partition->Learn(entry.end);
    }
    return;
  }
  const bool sealed = key.starts_with(kSealPrefix);
  const auto partition = sealed || key.starts_with(kStartPrefix) ? Find(PartitionOfKey(key)) : nullptr;
  if (partition && sealed) {
    const SealRecord seal = DecodeRecord<SealRecord>(key, value).value_or(SealRecord());
    partition->Learn(seal.end, 0, seal.removed, seal.compacted);
  } else if (partition) {
    const StartRecord start = DecodeRecord<StartRecord>(key, value).value_or(StartRecord());
    partition->Learn({}, start.first, start.removed);
  }
}

absl::Status BucketStore::Take(std::span<const PartitionName> names, Tenure tenure) {
  BucketPartitions partitions;
  for (const PartitionName name : names) {
    if (auto partition = Find(name)) partitions.push_back(std::move(partition));
  }
  if (partitions.empty()) return absl::OkStatus();
  BRAID_RETURN_IF_ERROR(TakeOver(context_, partitions, tenure));
  const std::lock_guard lock(mutex_);
  std::ranges::copy_if(names, std::inserter(held_, held_.end()),
                       [this](PartitionName name) { return partitions_.contains(name); });
  return absl::OkStatus();
}

void BucketStore::Release(std::span<const PartitionName> names) {
  if (names.empty()) return;
  BucketPartitions partitions;
  std::unique_lock holding(context_.holding);
  for (const PartitionName name : names) {
    if (auto partition = Find(name)) partitions.emplace_back(std::move(partition))->Retire();
    const std::lock_guard lock(mutex_);
    held_.erase(name);
  }
  holding.unlock();
  flusher_.Settle();
  for (const auto& partition : partitions) partition->Drop();
  // What was committed while they were held was not learnt, and a commit whose answer was lost was not published.
  for (const auto& [key, value] : context_.mirror.Snapshot({kCommitPrefix, kSealPrefix, kStartPrefix}))
    Follow(key, *value);
}

BucketPartitions BucketStore::Held() const {
  BucketPartitions partitions;
  const std::lock_guard lock(mutex_);
  partitions.reserve(held_.size());
  for (const PartitionName name : held_) partitions.push_back(partitions_.at(name));
  return partitions;
}

void BucketStore::Start() {
  const Duration interval = std::min(kLogUpkeepInterval, context_.options.fold_interval);
  folder_.Start("braid-fold", interval, [this] { FoldIfDue(); });
  sealer_.Start("braid-seal", context_.options.fold_interval, [this] { Seal(); });
}

void BucketStore::Stop() {
  flusher_.Stop();
  folder_.Stop();
  sealer_.Stop();
  context_.readers.Stop();
  context_.cache.Stop();
}

void BucketStore::Note(std::string_view work, const absl::Status& outcome) {
  if (outcome.ok() || CodeOf(outcome) == ErrorCode::kNotOwner || context_.bucket.interrupted()) return;
  const std::lock_guard lock(mutex_);
  if (warned_ != SteadyTime() && SteadyClock::now() < warned_ + kUpkeepWarningInterval) return;
  warned_ = SteadyClock::now();
  spdlog::warn("{} is held up, and will be tried again: {}", work, MessageOf(outcome));
}

void BucketStore::FoldIfDue() {
  const BucketPartitions held = Held();
  const Timestamp now = Now();
  std::size_t entries = 0;
  std::uint64_t bytes = 0;
  for (const auto& partition : held) {
    const std::optional<PartitionState> state = partition->state();
    if (!state) continue;
    entries += partition->CountExtents(state->folded.next, state->end.next);
    bytes += state->end.written - state->folded.written;
    if (const Sequence first = partition->RetainedFrom(now); first > state->start) {
      partition->MoveStart(state->tenure, first, [](const absl::Status& /*moved*/) {});
    }
  }
  // Small extents are merged while the cache still has them.
  const bool pressed = entries >= kUnfoldedEntriesMax || bytes >= context_.options.cache_memory / 4;
  if (!pressed && SteadyClock::now() < folded_ + context_.options.fold_interval) return;
  folded_ = SteadyClock::now();
  Note("folding", Fold(context_, held));
}

void BucketStore::Seal() {
  std::map<PartitionName, SteadyTime> before = std::exchange(compacted_, {});
  for (const auto& partition : Held()) {
    SteadyTime& last = compacted_[partition->name()] = before[partition->name()];
    const absl::StatusOr<bool> compacted =
        SealIfDue(context_, *partition, std::chrono::floor<Duration>(SteadyClock::now() - last));
    if (compacted.value_or(true)) last = SteadyClock::now();
    Note("sealing " + PartitionKey("", partition->name()), compacted.status());
    if (IsRetriable(compacted.status()) && !context_.bucket.health().ok()) return;
  }
}

}  // namespace braid
