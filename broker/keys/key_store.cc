#include "broker/keys/key_store.h"

#include <algorithm>

#include "protocol/error.h"
#include "protocol/thread_name.h"

namespace braid {
namespace {

constexpr Duration kKeyUpkeepInterval = std::chrono::milliseconds(250);
constexpr Duration kReopenPauseMax = std::chrono::seconds(30);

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
    : context_(std::move(options), [this](PartitionName name) { return FirstRetained(name); }),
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
  for (const auto& partition : node.mapped().keys->partitions()) partition->Close(reason);
  // If this fails, it is done when the database is next opened.
  if (const auto lease = context_.database.Use(); lease.ok()) EraseHub(id).IgnoreError();
  Sweep(id);
}

absl::Status KeyStore::EraseHub(HubId id) {
  ++context_.unflushed_bytes;
  return context_.database.Erase(RangeWithPrefix(HubPrefix(id)));
}

absl::Status KeyStore::EraseUnknownHubs() {
  for (std::uint64_t id = 1;; ++id) {
    bool found = false;
    BRAID_RETURN_IF_ERROR(context_.database.Scan({HubPrefix(HubId{id}), HubPrefix(HubId{UINT64_MAX})}, ScanOrder::kBulk,
                                                 [&](std::string_view name, std::string_view /*value*/) {
                                                   id = std::max(id, ByteReader(name).Read<std::uint64_t>());
                                                   found = true;
                                                   return false;
                                                 }));
    if (!found) return absl::OkStatus();
    std::unique_lock lock(mutex_);
    if (hubs_.contains(HubId{id})) continue;
    lock.unlock();
    // Flushed, since the hub's log may go on without it, and its index be turned on again.
    BRAID_RETURN_IF_ERROR(EraseHub(HubId{id}));
    BRAID_RETURN_IF_ERROR(context_.database.Flush());
  }
}

void KeyStore::FinishRecovery() {
  if (const auto lease = context_.database.Use(); lease.ok()) EraseUnknownHubs().IgnoreError();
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

Sequence KeyStore::FirstRetained(PartitionName name) const {
  const std::lock_guard lock(mutex_);
  const auto hub = hubs_.find(name.hub);
  if (hub == hubs_.end() || name.partition >= hub->second.keys->partitions().size()) return 0;
  return hub->second.keys->partition(name.partition).log().bounds().first;
}

void KeyStore::Maintain() {
  const SteadyTime now = SteadyClock::now();
  if (!context_.database.healthy()) {
    if (now >= next_reopen_ && !context_.database.AwaitsSpace()) Reopen();
    return;
  }
  const std::uint64_t unflushed = context_.unflushed_bytes;
  const bool interval_over = now - last_flush_ >= context_.options.flush_interval;
  if (interval_over || unflushed >= context_.options.unflushed_bytes_max) {
    last_flush_ = now;
    if (const auto lease = context_.database.Use(); lease.ok() && unflushed > 0 && Flush().ok()) reopen_pause_ = {};
  }
  if (interval_over) SweepExpired();
}

absl::Status KeyStore::Flush() {
  context_.unflushed_bytes = 0;
  std::vector<std::pair<std::shared_ptr<KeyPartition>, Sequence>> saved;
  for (const auto& hub : AllHubs()) {
    for (const auto& partition : hub->partitions()) {
      BRAID_ASSIGN_OR_RETURN(const Sequence next, partition->Save());
      saved.emplace_back(partition, next);
    }
  }
  BRAID_RETURN_IF_ERROR(context_.database.Flush());
  for (const auto& [partition, next] : saved) partition->Flushed(next);
  return absl::OkStatus();
}

void KeyStore::Reopen() {
  const std::lock_guard changing(changes_mutex_);
  const auto reload = [this]() -> absl::Status {
    for (const auto& hub : AllHubs()) BRAID_RETURN_IF_ERROR(Load(*hub));
    return EraseUnknownHubs();
  };
  context_.database.Reopen(reload).IgnoreError();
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
    Sweep(id);
  }
}

void KeyStore::Sweep(HubId id) {
  ++sweeps_;
  sweeper_.Post([this, range = RangeWithPrefix(HubPrefix(id))] {
    const auto lease = context_.database.Use();
    if (lease.ok() && context_.database.BytesOnDisk(range) >= context_.options.sweep_bytes_min) {
      context_.database.Compact(range).IgnoreError();
    }
    --sweeps_;
  });
}

void KeyStore::RunUpkeep() {
  NameThisThread("braid-keys");
  std::unique_lock lock(mutex_);
  while (!stop_wanted_.wait_for(lock, kKeyUpkeepInterval, [this] { return stopping_; })) {
    lock.unlock();
    Maintain();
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
  if (const auto lease = context_.database.Use(); lease.ok() && context_.unflushed_bytes > 0) Flush().IgnoreError();
  context_.database.Close();
  for (const auto& hub : AllHubs()) {
    for (const auto& partition : hub->partitions())
      partition->Close(Error(ErrorCode::kUnavailable, "the broker is stopping"));
  }
  context_.readers.Stop();
  context_.scanner.Stop();
}

}  // namespace braid
