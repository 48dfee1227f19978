#include "broker/keys/key_store.h"

#include <malloc.h>

#include <algorithm>

#include "protocol/error.h"
#include "protocol/thread_name.h"

namespace braid {
namespace {

constexpr Duration kKeyUpkeepInterval = std::chrono::milliseconds(250);
constexpr int kIntervalsToSmallFlush = 60;
constexpr Duration kReopenPauseMax = std::chrono::seconds(30);

// Postings are many small blocks, which the allocator keeps once they are freed. That suits it while events arrive.
class HeapTrimmer {
 public:
  void Look(std::uint64_t postings_bytes) {
    peak_ = std::max(peak_, postings_bytes);
    if (std::exchange(last_, postings_bytes) != postings_bytes || peak_ - postings_bytes < kFreedBytesMin) return;
    malloc_trim(0);
    peak_ = postings_bytes;
  }

 private:
  static constexpr std::uint64_t kFreedBytesMin = 4 * kMiB;

  std::uint64_t peak_ = 0;
  std::uint64_t last_ = 0;
};

struct EventCounts {
  std::int64_t expired = 0;
  std::int64_t retained = 0;
};

EventCounts CountEvents(const HubKeys& hub) {
  EventCounts counts;
  for (const auto& partition : hub.partitions()) {
    const LogBounds bounds = partition->log().bounds();
    counts.expired += bounds.first;
    counts.retained += bounds.next - bounds.first;
  }
  return counts;
}

}  // namespace

KeyStore::KeyStore(KeyOptions options)
    : context_(std::move(options), [this](PartitionName name) { return BoundsOf(name); }),
      sweeper_("braid-sweep", std::min(context_.options.threads, 1U)) {
  context_.database.Reopen(absl::OkStatus).IgnoreError();  // It has warned, and Maintain() tries again.
}

KeyStore::~KeyStore() {
  StopThreads();
  context_.database.Close();
  context_.readers.Stop();
  context_.scanner.Stop();
  sweeper_.Stop();
}

std::shared_ptr<HubKeys> KeyStore::OpenHub(HubId id, Timestamp created, const HubSettings& settings,
                                           std::span<const std::shared_ptr<PartitionLog>> logs) {
  const auto shared_settings = std::make_shared<const HubSettings>(settings);
  std::vector<std::shared_ptr<KeyPartition>> partitions;
  partitions.reserve(logs.size());
  for (PartitionId each = 0; each < logs.size(); ++each) {
    partitions.push_back(KeyPartition::Make(context_, {id, each}, created, shared_settings, logs[each]));
  }
  auto keys = std::make_shared<HubKeys>(
      context_, KeyedHub{id, created, settings.name, settings.keys, settings.partitioner}, std::move(partitions));
  // A hub that has emptied since it was last swept would otherwise keep its entries until it is written to.
  const EventCounts counts = CountEvents(*keys);
  const std::lock_guard changing(changes_mutex_);
  {
    const std::lock_guard lock(mutex_);
    hubs_[id] = {keys, counts.retained > 0 ? counts.expired : 0};
  }
  if (const auto lease = context_.database.Use(); lease.ok()) Load(*keys).IgnoreError();
  const auto unindexed = [](const auto& partition) { return partition->progress().next == 0; };
  if (counts.retained > 0 && !context_.options.clustered && std::ranges::all_of(keys->partitions(), unindexed)) {
    context_.options.inform(fmt::format("hub '{}' has no key data yet; indexing it from its log", settings.name));
  }
  return keys;
}

absl::Status KeyStore::Load(const HubKeys& hub) {
  bool erased = false;
  for (const auto& partition : hub.partitions()) {
    BRAID_ASSIGN_OR_RETURN(const bool erased_this, partition->Load());
    erased = erased || erased_this;
  }
  return erased ? context_.database.Flush() : absl::OkStatus();
}

void KeyStore::UpdateHub(HubId id, const HubSettings& settings) {
  const auto shared_settings = std::make_shared<const HubSettings>(settings);
  const std::lock_guard lock(mutex_);
  for (const auto& partition : hubs_.at(id).keys->partitions()) partition->Configure(shared_settings);
}

void KeyStore::RemoveHub(HubId id, const absl::Status& reason) {
  const std::lock_guard changing(changes_mutex_);
  std::unique_lock lock(mutex_);
  const auto node = hubs_.extract(id);
  lock.unlock();
  if (node.empty()) return;
  for (const auto& partition : node.mapped().keys->partitions()) {
    partition->Remove(reason);
    partition->log().HoldCompaction(INT64_MAX);  // The hub may go on without its index.
  }
  // If this fails, it is done when the database is next opened.
  const EntryRange range = RangeWithPrefix(HubPrefix(id));
  if (const auto lease = context_.database.Use(); lease.ok()) EraseIfAny(range).IgnoreError();
  Sweep(range);
}

absl::Status KeyStore::EraseIfAny(const EntryRange& range) {
  bool any = false;
  BRAID_RETURN_IF_ERROR(context_.database.Scan(range, ScanOrder::kBulk, [&](auto /*name*/, auto /*value*/) {
    any = true;
    return false;
  }));
  if (!any) return absl::OkStatus();
  ++context_.unflushed_bytes;
  return context_.database.Erase(range);
}

// What lies between the open hubs belongs to ones that were deleted, or have their index off.
void KeyStore::ClearBetweenHubs() {
  std::vector<EntryRange> gaps{{HubPrefix(HubId{1}), ""}};
  for (const auto& hub : AllHubs()) {
    EntryRange own = RangeWithPrefix(HubPrefix(hub->hub().id));
    gaps.back().to = std::move(own.from);
    gaps.push_back({std::move(own.to), ""});
  }
  gaps.back().to = HubPrefix(HubId{UINT64_MAX});
  for (const EntryRange& gap : gaps) {
    if (gap.from == gap.to) continue;
    if (const auto lease = context_.database.Use(); !lease.ok() || !EraseIfAny(gap).ok()) return;
    Sweep(gap);
  }
}

void KeyStore::FinishRecovery() {
  ClearBetweenHubs();
  if (context_.options.threads == 0) return;
  threads_.emplace_back([this] { RunUpkeep(); });
  for (unsigned i = 0; i < context_.options.threads; ++i) {
    threads_.emplace_back([this] {
      NameThisThread("braid-index");
      while (Job step = context_.steps.Take()) step();
    });
  }
}

bool KeyStore::IndexOnce() {
  Job step = context_.steps.TakeWithoutWaiting();
  if (step) step();
  return step != nullptr;
}

std::vector<std::shared_ptr<HubKeys>> KeyStore::AllHubs() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<HubKeys>> all;
  all.reserve(hubs_.size());
  for (const auto& [id, hub] : hubs_) all.push_back(hub.keys);
  return all;
}

LogBounds KeyStore::BoundsOf(PartitionName name) const {
  const std::lock_guard lock(mutex_);
  const auto hub = hubs_.find(name.hub);
  if (hub == hubs_.end() || name.partition >= hub->second.keys->partitions().size()) return {};
  return hub->second.keys->partition(name.partition).log().bounds();
}

void KeyStore::Maintain() {
  const SteadyTime now = SteadyClock::now();
  if (!context_.database.healthy()) {
    if (now >= next_reopen_ && !context_.database.AwaitsSpace()) Reopen();
    return;
  }
  const KeyOptions& options = context_.options;
  const std::uint64_t unflushed = context_.unflushed_bytes;
  if (now - last_save_ < options.flush_interval && unflushed < options.unflushed_bytes_max) return;
  last_save_ = now;
  const bool flush =
      unflushed >= options.unflushed_bytes_min || now - last_flush_ >= kIntervalsToSmallFlush * options.flush_interval;
  if (const auto lease = context_.database.Use(); lease.ok() && unflushed > 0 && Save(flush).ok()) reopen_pause_ = {};
  SweepExpired();
}

absl::Status KeyStore::Save(bool flush) {
  if (flush) {
    context_.unflushed_bytes = 0;
    last_flush_ = SteadyClock::now();
  }
  std::vector<std::pair<std::shared_ptr<KeyPartition>, Sequence>> saved;
  for (const auto& hub : AllHubs()) {
    for (const auto& partition : hub->partitions()) {
      BRAID_ASSIGN_OR_RETURN(const Sequence next, partition->Save());
      saved.emplace_back(partition, next);
    }
  }
  if (!flush) return absl::OkStatus();
  BRAID_RETURN_IF_ERROR(context_.database.Flush());
  for (const auto& [partition, next] : saved) partition->Flushed(next);
  return absl::OkStatus();
}

void KeyStore::Reopen() {
  const std::lock_guard changing(changes_mutex_);
  const auto reload = [this]() -> absl::Status {
    for (const auto& hub : AllHubs()) BRAID_RETURN_IF_ERROR(Load(*hub));
    return absl::OkStatus();
  };
  if (context_.database.Reopen(reload).ok()) ClearBetweenHubs();
  reopen_pause_ = std::clamp(reopen_pause_ * 2, kKeyUpkeepInterval, kReopenPauseMax);
  next_reopen_ = SteadyClock::now() + reopen_pause_;
}

// Sweeps a stream once it has lost as many events as it has left, so the cost follows what was written.
void KeyStore::SweepExpired() {
  for (const auto& keys : AllHubs()) {
    const HubId id = keys->hub().id;
    const EventCounts counts = CountEvents(*keys);
    std::unique_lock lock(mutex_);
    const auto hub = hubs_.find(id);
    if (sweeps_ > 0 || hub == hubs_.end()) continue;
    if (counts.expired - hub->second.swept_events < std::max<std::int64_t>(counts.retained, 1)) continue;
    hub->second.swept_events = counts.expired;
    lock.unlock();
    Sweep(RangeWithPrefix(HubPrefix(id)));
  }
}

void KeyStore::Sweep(EntryRange range) {
  ++sweeps_;
  sweeper_.Post([this, range = std::move(range)] {
    const auto lease = context_.database.Use();
    if (lease.ok() && context_.database.BytesOnDisk(range) >= context_.options.sweep_bytes_min) {
      context_.database.Compact(range).IgnoreError();
    }
    --sweeps_;
  });
}

void KeyStore::RunUpkeep() {
  NameThisThread("braid-keys");
  HeapTrimmer heap;
  std::unique_lock lock(mutex_);
  while (!stop_wanted_.wait_for(lock, kKeyUpkeepInterval, [this] { return stopping_; })) {
    lock.unlock();
    Maintain();
    heap.Look(context_.recent_postings_bytes);
    lock.lock();
  }
}

void KeyStore::StopThreads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_wanted_.notify_one();
  context_.steps.Stop();
  threads_.clear();
}

void KeyStore::Close() {
  StopThreads();
  // A failure has been reported, and costs only the time to index again.
  if (const auto lease = context_.database.Use(); lease.ok() && context_.unflushed_bytes > 0) Save(true).IgnoreError();
  context_.database.Close();
  for (const auto& hub : AllHubs()) {
    for (const auto& partition : hub->partitions())
      partition->Remove(Error(ErrorCode::kUnavailable, "the broker is stopping"));
  }
  context_.readers.Stop();
  context_.scanner.Stop();
}

}  // namespace braid
