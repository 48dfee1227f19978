#include "tests/fuzz/memory_broker.h"

#include <future>

#include "broker/auth/access.h"
#include "broker/groups/group_directory.h"
#include "broker/log/local_store.h"
#include "broker/monitor/monitor.h"
#include "broker/node/front_ends.h"
#include "tests/broker/log/fake_disk.h"
#include "tests/fuzz/manual_loop.h"
#include "tests/fuzz/memory_log.h"
#include "tests/fuzz/memory_store.h"
#include "tests/support/scratch_directory.h"

namespace braid::fuzz {
namespace {

constexpr int kUsesMax = 300;
constexpr std::size_t kHubsMax = 12;
// Small enough for an input to reach some of them.
constexpr Limits kSmallLimits{.event_bytes_max = 2 * kKiB,
                              .key_length_max = 256,
                              .batch_bytes_max = 64 * kKiB,
                              .frame_bytes_max = 256 * kKiB,
                              .partitions_max = 8};

class WiredBroker final : public MemoryBroker {
 public:
  explicit WiredBroker(bool has_key) : access_(Access::Open(store_, OptionsOfAccess(has_key)).value()) {
    // A stopped pool runs its jobs in the caller.
    hubs_.Stop();
    access_->Stop();
    monitor_.Stop();
    BRAID_CHECK(logs_->FinishRecovery(catalog_->first_unused_hub()).ok());
    keys_.FinishRecovery();
    feeds_.Start();
    Fill(*Create({.name = "orders", .partitions = 2}));
    const KeySchema by_id{{"/id"}, true, "/n", SortKeyType::kNumber};
    Fill(*Create({.name = "rows", .partitions = 1, .keys = by_id}));
    Create({.name = "social", .partitions = 1, .keys = {.table = true, .feed = true}, .fanout_max = 2});
    Settle();
    original_ = Fixtures();
  }

  ~WiredBroker() override {
    groups_.StopWaiting();
    const std::future<void> stopped = std::async(std::launch::async, [this] { feeds_.Stop(); });
    do {
      Settle();
    } while (stopped.wait_for(Duration(1)) != std::future_status::ready);
    Settle();
    shards_.Stop();
    Settle();
  }

  // Counts a use.
  bool Worn() { return ++uses_ > kUsesMax || hubs_.List().size() == kHubsMax || Fixtures() != original_; }

  std::shared_ptr<Session> Connect(ListenerKind listener) override {
    return front_ends_.SessionFor(listener, loop_, "127.0.0.1", absl::OkStatus());
  }

  std::shared_ptr<Hub> Find(std::string_view hub) override { return hubs_.Lookup(hub); }

  void Settle() override {
    while (store_.AwaitCommit() || loop_.RunPosted() || logs_->CommitRound() || keys_.IndexOnce() ||
           shards_.StepOnce()) {
    }
  }

  void Pass(Duration time) override {
    now_ = now_.load() + time;
    loop_.Pass(time);
    groups_.Tick();
    kafka_groups_.Tick();
    Settle();
  }

  bool HoldsNoMemory() override {
    return std::ranges::all_of(std::array{&memory_.requests, &memory_.replies, &memory_.queries, &memory_.uploads},
                               [](MemoryBudget* budget) {  // More than all of it is granted only if none is out.
                                 return budget->Acquire(kGiB, [](MemoryBudget::Lease /*later*/) {}).has_value();
                               });
  }

  void CheckNewEvents() override {
    for (const std::shared_ptr<Hub>& hub : hubs_.List()) {
      for (PartitionId id = 0; id < hub->partition_count(); ++id) {
        const LogBounds bounds = hub->log(id).bounds();
        const Sequence from = std::exchange(checked_[{hub->id(), id}], bounds.next);
        if (from < bounds.next) CheckSound(ReadLog(hub->log(id), std::max(from, bounds.first)));
      }
    }
  }

 private:
  static AccessOptions OptionsOfAccess(bool has_key) {
    AccessOptions options{.address = {"localhost", kAmqpPort}, .blob_address = {"localhost", 10000}};
    const AccessKey key{std::string(kKeyName), {true, true, true}, "", std::string(kSecret), "", true};
    if (has_key) options.configured = {key};
    return options;
  }

  static void CheckSound(const Served& served) {
    BRAID_CHECK(served.damages == 0);
    for (const ServedBatch& batch : served.batches) BRAID_CHECK(batch.sound);
  }

  std::shared_ptr<Hub> Create(const HubSettings& settings) {
    return AwaitCallback<Hubs::Result>([&](auto done) { hubs_.Create(settings, std::move(done)); }).value();
  }

  static void Fill(Hub& hub) {
    for (PartitionId id = 0; id < hub.partition_count(); ++id) {
      BatchBuilder builder;
      for (int n = 0; n < 4; ++n) builder.Add("ann", fmt::format(R"({{"id":"ann","n":{}}})", n));
      hub.Append({id, true, builder.Finish(Now())},
                 [](const absl::StatusOr<Appended>& stored) { BRAID_CHECK(stored.ok()); });
    }
  }

  // What the corpus takes for granted.
  std::pair<std::vector<std::pair<HubId, HubSettings>>, std::size_t> Fixtures() const {
    std::vector<std::pair<HubId, HubSettings>> hubs;
    for (const char* name : {"orders", "rows", "social"}) {
      if (const std::shared_ptr<Hub> hub = hubs_.Lookup(name)) hubs.emplace_back(hub->id(), hub->record().settings);
    }
    return {hubs, access_->List().size()};
  }

  std::function<SteadyTime()> Clock() {
    return [this] { return now_.load(); };
  }

  std::atomic<SteadyTime> now_ = SteadyClock::now();
  const NodeConfig config_{.limits = kSmallLimits};
  testing::ScratchDirectory directory_;  // For RocksDB, which alone needs real files.
  Budgets memory_{MemoryBudget(4 * kMiB), MemoryBudget(kMiB), MemoryBudget(kMiB), MemoryBudget(2 * kMiB)};
  ManualLoop loop_;
  SingleNode ownership_;
  MemoryStore store_;
  std::unique_ptr<Catalog> catalog_ = Catalog::Open(store_).value();
  std::unique_ptr<Access> access_;
  testing::FakeDisk disk_{0};
  std::unique_ptr<LocalStore> logs_ =
      LocalStore::Open(disk_, {.journal_bytes = 16 * kKiB, .index_interval_bytes = kKiB, .threads = false}).value();
  KeyStore keys_{{.directory = directory_.path(), .memory = 16 * kMiB, .threads = 0}};
  Heat heat_{config_.heat, 1};
  Shards shards_{*catalog_, {.own_thread = false, .clock = Clock()}};
  Feeds feeds_{*logs_};
  Hubs hubs_{{*catalog_, *logs_, keys_, heat_, shards_}, feeds_, ownership_, config_.limits, kHubsMax};
  Groups groups_{*catalog_, ownership_, {.clock = Clock()}};
  KafkaGroups kafka_groups_{groups_,
                            {[this](std::string_view name) { return Find(name); }, [this] { return hubs_.List(); }},
                            {.clock = Clock()}};
  Receivers receivers_{groups_, [](const std::string& /*warning*/) {}};
  CheckpointBlobs blobs_{*catalog_, hubs_, groups_};
  GroupDirectory group_directory_{groups_, kafka_groups_, blobs_, receivers_};
  Monitor monitor_{{hubs_, group_directory_, *logs_, absl::OkStatus, [] { return DiskUse{kGiB, kGiB, 0}; },
                    [] { return std::size_t{1}; }},
                   {{}, 1, Now()},
                   config_.warn_after};
  FrontEnds front_ends_{{*catalog_, *logs_, hubs_, groups_, feeds_, *access_, monitor_, receivers_, group_directory_},
                        blobs_,
                        kafka_groups_,
                        memory_,
                        config_,
                        {"localhost:7400", {}, {}, {}, {{"localhost", kKafkaPort}, "fuzz", true}}};

  int uses_ = 0;
  std::pair<std::vector<std::pair<HubId, HubSettings>>, std::size_t> original_;
  std::map<std::pair<HubId, PartitionId>, Sequence> checked_;
};

}  // namespace

MemoryBroker& MemoryBroker::Get(bool has_key) {
  // For the thread, so that they go before the statics that they use.
  thread_local std::array<std::unique_ptr<WiredBroker>, 2> brokers;
  std::unique_ptr<WiredBroker>& broker = brokers.at(has_key ? 1 : 0);
  if (!broker || broker->Worn()) broker = std::make_unique<WiredBroker>(has_key);
  return *broker;
}

}  // namespace braid::fuzz
