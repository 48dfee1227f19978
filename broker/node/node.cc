#include "broker/node/node.h"

#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <future>

#include "broker/auth/access.h"
#include "broker/http/api/api_site.h"
#include "broker/http/http_session.h"
#include "broker/log/local_store.h"
#include "broker/monitor/monitor.h"
#include "broker/native/native_session.h"
#include "broker/net/listener.h"
#include "broker/node/data_directory.h"
#include "protocol/error.h"
#include "protocol/hub_settings.h"

namespace braid {
namespace {

constexpr Duration kGroupTickInterval = std::chrono::milliseconds(50);
constexpr Duration kHeatTickInterval = std::chrono::seconds(1);
constexpr Duration kMonitorTickInterval = std::chrono::seconds(1);
constexpr Duration kMemoryReleaseInterval = std::chrono::seconds(2);
constexpr Duration kDrainTimeout = std::chrono::seconds(10);

void LogWarning(const std::string& message) { spdlog::warn("{}", message); }
void LogNews(const std::string& message) { spdlog::info("{}", message); }

unsigned UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Connections must never take the descriptors that the log and the key store need.
struct DescriptorPlan {
  std::size_t segments;
  std::size_t key_files;
  std::size_t connections;
};

DescriptorPlan PlanDescriptors(std::size_t connections_wanted, unsigned threads) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t fixed = 48 + ConnectionSlots::kRefusalsMax + std::size_t{4} * threads;
  const std::size_t spare = limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, fixed);
  const std::size_t segments = std::clamp<std::size_t>(spare / 3, 4, 2048);
  const std::size_t key_files = std::clamp<std::size_t>(spare / 8, 20, 1024);  // RocksDB takes no fewer.
  const std::size_t connections =
      std::clamp<std::size_t>(spare - std::min(spare, segments + key_files), 1, connections_wanted);
  if (connections < connections_wanted) {
    spdlog::warn("the limit of {} open files allows {} connections, not the {} of limits.connections_max",
                 limit.rlim_cur, connections, connections_wanted);
  }
  return {segments, key_files, connections};
}

std::string SettingsInWords(const HubSettings& settings) {
  return fmt::format(
      "{} partitions, retention {}, retention_bytes {}, {}, {} partitioner, {}, index {}, key_bytes_max {}, "
      "throughput {}, shard_bytes_max {}",
      settings.partitions, settings.retention ? FormatDuration(*settings.retention) : "none",
      settings.retention_bytes ? FormatSize(*settings.retention_bytes) : "none", NameOf(settings.durability),
      NameOf(settings.partitioner), DescribeKeySchema(settings.keys), settings.index ? "on" : "off",
      settings.key_bytes_max ? FormatSize(*settings.key_bytes_max) : "default",
      settings.throughput ? std::to_string(*settings.throughput) : "none", FormatSize(settings.shard_bytes_max));
}

Address Advertised(const ListenerConfig& config, const Listener& listener) {
  Address address = config.advertise.value_or(Address{config.bind.host, 0});
  if (address.port == 0) address.port = listener.port();
  if (address.host == "0.0.0.0" || address.host == "::") address.host = MachineName();  // Nobody can dial those.
  return address;
}

// For a listener beyond loopback.
absl::Status CheckExposure(const ListenerConfig& listener, bool has_keys, bool insecure) {
  const std::string fact = fmt::format("{}: {} is not loopback", listener.bind_origin, FormatAddress(listener.bind));
  if (has_keys) {
    if (listener.tls_certificate.empty()) spdlog::warn("{} and has no TLS, so secrets can be read on the way", fact);
    return absl::OkStatus();
  }
  const std::string danger = fact + " and there are no access keys, so anyone who can reach it can use this broker";
  if (!insecure) {
    return Error(ErrorCode::kInvalidArgument,
                 "{}; start on loopback and run 'braid access create', or list access_keys in the configuration, or "
                 "pass --insecure",
                 danger);
  }
  LogWarning(danger);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<TlsContext>> TlsOf(const ListenerConfig& config) {
  if (config.tls_certificate.empty()) return nullptr;
  return LoadServerTls(config.tls_certificate, config.tls_key);
}

class RunningNode final : public Node {
 public:
  explicit RunningNode(NodeConfig config)
      : config_(std::move(config)),
        memory_{MemoryBudget(config_.request_memory), MemoryBudget(config_.reply_memory),
                MemoryBudget(config_.reply_memory / 2), MemoryBudget(config_.request_memory / 2)} {}
  ~RunningNode() override { Stop().IgnoreError(); }

  absl::Status Start() {
    const unsigned threads = config_.threads == 0 ? UsableCores() : config_.threads;
    const DescriptorPlan descriptors = PlanDescriptors(config_.connections_max, threads);
    slots_.emplace(descriptors.connections);
    for (unsigned i = 0; i < threads; ++i) loops_.push_back(std::make_unique<IoLoop>(config_.stall_timeout));
    BRAID_ASSIGN_OR_RETURN(native_tls_, TlsOf(config_.native));
    BRAID_ASSIGN_OR_RETURN(http_tls_, TlsOf(config_.http));
    BRAID_ASSIGN_OR_RETURN(directory_, DataDirectory::Open(config_.data));
    BRAID_ASSIGN_OR_RETURN(native_listener_, Listener::Bind(config_.native.bind, loops_));
    BRAID_ASSIGN_OR_RETURN(http_listener_, Listener::Bind(config_.http.bind, loops_));
    BRAID_ASSIGN_OR_RETURN(meta_store_, OpenSqliteStore(directory_->catalog()));
    BRAID_RETURN_IF_ERROR(OpenAccess());
    BRAID_RETURN_IF_ERROR(OpenStores(descriptors));
    for (const ConfiguredHub& hub : config_.hubs) BRAID_RETURN_IF_ERROR(ApplyConfiguredHub(hub));
    Serve();
    return absl::OkStatus();
  }

  Address native_address() const override { return Advertised(config_.native, *native_listener_); }
  Address http_address() const override { return Advertised(config_.http, *http_listener_); }
  bool has_keys() const override { return access_->has_keys(); }
  std::string connection_string() const override { return access_->OwnersConnectionString(); }

  absl::Status Stop() override {
    if (std::exchange(stopped_, true)) return absl::OkStatus();
    if (native_context_) DrainConnections();
    for (const auto& loop : loops_) loop->Stop();
    if (monitor_) monitor_->Stop();
    if (access_) access_->Stop();
    if (feeds_) feeds_->Stop();
    if (hubs_) hubs_->Stop();
    if (shards_) shards_->Stop();
    if (keys_) keys_->Close();
    absl::Status closed = recovered_ ? logs_->Close() : absl::OkStatus();
    meta_store_.reset();
    for (MemoryBudget* budget : {&memory_.uploads, &memory_.requests, &memory_.replies, &memory_.queries})
      budget->Abandon();
    return closed;
  }

 private:
  absl::Status OpenAccess() {
    std::vector<const ListenerConfig*> exposed;
    if (!native_listener_->loopback()) exposed.push_back(&config_.native);
    if (!http_listener_->loopback()) exposed.push_back(&config_.http);
    BRAID_ASSIGN_OR_RETURN(access_, Access::Open(*meta_store_, {.configured = config_.access_keys,
                                                                .may_be_open = config_.insecure || exposed.empty(),
                                                                .address = native_address(),
                                                                .tls = native_tls_ != nullptr,
                                                                .inform = LogNews}));
    for (const ListenerConfig* listener : exposed) {
      BRAID_RETURN_IF_ERROR(CheckExposure(*listener, access_->has_keys(), config_.insecure));
    }
    return absl::OkStatus();
  }

  absl::Status OpenStores(const DescriptorPlan& descriptors) {
    BRAID_ASSIGN_OR_RETURN(catalog_, Catalog::Open(*meta_store_));
    disk_ = OpenPosixDisk(directory_->log());
    BRAID_ASSIGN_OR_RETURN(logs_, LocalStore::Open(*disk_, {.segment_bytes = config_.segment_bytes,
                                                            .journal_bytes = config_.journal_bytes,
                                                            .disk_reserve = config_.disk_reserve,
                                                            .open_files_max = descriptors.segments,
                                                            .warn = LogWarning}));
    keys_ = std::make_unique<KeyStore>(KeyOptions{.directory = directory_->keys(),
                                                  .memory = config_.key_memory,
                                                  .lag_bytes_max = config_.key_lag_bytes_max,
                                                  .open_files_max = static_cast<int>(descriptors.key_files),
                                                  .threads = std::clamp(UsableCores(), 2U, 8U),
                                                  .warn = LogWarning,
                                                  .inform = LogNews});
    heat_ = std::make_unique<Heat>(config_.heat, static_cast<unsigned>(loops_.size()));
    shards_ = std::make_unique<Shards>(*catalog_);
    feeds_ = std::make_unique<Feeds>(*logs_);
    hubs_ = std::make_unique<Hubs>(HubStores{*catalog_, *logs_, *keys_, *heat_, *shards_}, *feeds_, ownership_,
                                   config_.limits, config_.hubs_max);
    BRAID_RETURN_IF_ERROR(hubs_->Load());
    BRAID_RETURN_IF_ERROR(logs_->FinishRecovery(catalog_->first_unused_hub()));
    keys_->FinishRecovery();
    recovered_ = true;
    feeds_->Start();
    groups_ = std::make_unique<Groups>(*catalog_, ownership_, Groups::Options{.warn = LogWarning});
    BRAID_RETURN_IF_ERROR(groups_->Load(*hubs_));
    Buffer::ReleaseIdle();  // Twice, for all that recovery used.
    Buffer::ReleaseIdle();
    return absl::OkStatus();
  }

  absl::Status ApplyConfiguredHub(const ConfiguredHub& wanted) {
    const std::string& name = wanted.settings.name;
    std::optional<HubSettings> before;
    const auto change = [&](const HubSettings& stored) {
      before = stored;
      return HubSettingsFromJson(JsonFields(wanted.written), stored);
    };
    const auto hub = AwaitCallback<Hubs::Result>([&](auto done) {
      if (hubs_->Find(name).ok()) {
        hubs_->Update(name, change, std::move(done));
      } else {
        hubs_->Create(wanted.settings, std::move(done));
      }
    });
    BRAID_RETURN_IF_ERROR(WithContext(hub.status(), "in the configuration's hubs"));
    const std::string after = SettingsInWords((*hub)->record().settings);
    if (!before) {
      spdlog::info("made hub '{}': {}", name, after);
    } else if (SettingsInWords(*before) != after) {
      spdlog::warn("the configuration changes hub '{}' from ({}) to ({})", name, SettingsInWords(*before), after);
    }
    return absl::OkStatus();
  }

  void StartMonitor() {
    const auto health = [this] {
      absl::Status status = logs_->health();
      status.Update(meta_store_->health());
      status.Update(keys_->health());
      return status;
    };
    const auto disk = [this]() -> std::optional<DiskUse> {
      const absl::StatusOr<Disk::Space> space = disk_->Measure();
      if (!space.ok()) return std::nullopt;
      return DiskUse{space->total, space->free, logs_->ReserveOf(*space)};
    };
    const NodeFacts facts{{FormatAddress(native_address()), native_tls_ != nullptr},
                          {FormatAddress(http_address()), http_tls_ != nullptr},
                          slots_->connections_max(),
                          Now()};
    monitor_ = std::make_unique<Monitor>(
        MonitorSources{*hubs_, *groups_, *logs_, health, disk, [this] { return slots_->taken(); }}, facts,
        config_.warn_after);
    loops_[0]->Every(kMonitorTickInterval, [this] { monitor_->Tick(); });
  }

  void Serve() {
    StartMonitor();
    const Services services{*catalog_, *logs_, *hubs_, *groups_, *feeds_, *access_, *monitor_};
    native_context_.emplace(NativeContext{services, memory_, FormatAddress(native_address())});
    site_.emplace(services, memory_, HostRule{http_listener_->loopback(), http_address().host});
    native_listener_->Start(*slots_, [this, &context = *native_context_](IoLoop& loop, asio::ip::tcp::socket socket,
                                                                         ConnectionSlots::Slot slot) {
      loop.Serve(Stream::Wrap(std::move(socket), native_tls_),
                 std::make_shared<NativeSession>(context, loop, slot.refusal), std::move(slot.held));
    });
    http_listener_->Start(
        *slots_, [this, &site = *site_](IoLoop& loop, asio::ip::tcp::socket socket, ConnectionSlots::Slot slot) {
          loop.Serve(Stream::Wrap(std::move(socket), http_tls_),
                     std::make_shared<HttpSession>(site, memory_, loop, slot.refusal), std::move(slot.held));
        });
    loops_[0]->Every(kGroupTickInterval, [this] { groups_->Tick(); });
    loops_[0]->Every(kHeatTickInterval, [this] { heat_->Tick(); });
    loops_[0]->Every(kMemoryReleaseInterval, Buffer::ReleaseIdle);
  }

  void DrainConnections() {
    native_listener_->Stop();
    http_listener_->Stop();
    std::vector<std::future<void>> drained;
    for (const auto& loop : loops_) {
      std::promise<void> promise;
      drained.push_back(promise.get_future());
      loop->Drain(Error(ErrorCode::kUnavailable, "the broker is stopping"),
                  [promise = std::move(promise)]() mutable { promise.set_value(); });
    }
    groups_->StopWaiting();
    const auto deadline = std::chrono::steady_clock::now() + kDrainTimeout;
    for (const std::future<void>& loop : drained) loop.wait_until(deadline);
  }

  // Destroyed from the bottom up. The loops' queues hold sessions, which hold hubs and memory, so the loops go first.
  const NodeConfig config_;
  std::unique_ptr<DataDirectory> directory_;
  Budgets memory_;
  SingleNode ownership_;
  std::unique_ptr<MetaStore> meta_store_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Access> access_;
  std::unique_ptr<Disk> disk_;
  std::unique_ptr<LocalStore> logs_;
  std::unique_ptr<KeyStore> keys_;
  std::unique_ptr<Heat> heat_;
  std::unique_ptr<Shards> shards_;
  std::unique_ptr<Feeds> feeds_;
  std::unique_ptr<Hubs> hubs_;
  std::unique_ptr<Groups> groups_;
  std::unique_ptr<Monitor> monitor_;
  std::optional<NativeContext> native_context_;
  std::optional<ApiSite> site_;
  std::shared_ptr<TlsContext> native_tls_;
  std::shared_ptr<TlsContext> http_tls_;
  std::optional<ConnectionSlots> slots_;
  std::vector<std::unique_ptr<IoLoop>> loops_;
  std::unique_ptr<Listener> native_listener_;
  std::unique_ptr<Listener> http_listener_;
  bool recovered_ = false;
  bool stopped_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Node>> Node::Start(const NodeConfig& config) {
  auto node = std::make_unique<RunningNode>(config);
  BRAID_RETURN_IF_ERROR(node->Start());
  return node;
}

}  // namespace braid
