// A node and some of its hubs at one moment: what the console's calls and the metrics are both made from.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "braid/admin.h"
#include "broker/heat/heat_view.h"
#include "broker/hub/cluster.h"
#include "protocol/steady_time.h"

namespace braid {

class Hub;

// The gravest first.
enum class WarningKind : std::uint8_t {
  kWritesStopped,
  kDiskFull,
  kDiskLow,
  kKeyNearLimit,
  kStalledGroup,
  kIndexTrailing,
  kShardFull,
  kHotPartition,
  kHotKey,
};

inline constexpr auto kWarningKindNames =
    std::to_array<std::string_view>({"writes_stopped", "disk_full", "disk_low", "key_near_limit", "stalled_group",
                                     "index_trailing", "shard_full", "hot_partition", "hot_key"});

struct Warning {
  WarningKind kind{};
  std::optional<std::string> hub;
  std::optional<std::string> group;
  std::optional<PartitionId> partition;
  std::optional<std::string> key;
  std::string message;
};

struct GroupLag {
  std::string name;
  std::size_t members = 0;
  std::int64_t events = 0;
  SteadyClock::duration stalled{};  // The longest that a partition has had lag, and the same checkpoint.
  PartitionId stalled_partition = 0;
};

struct IndexLag {
  std::int64_t events = 0;
  SteadyClock::duration trailing{};  // The longest that a partition is known to have had an event waiting.
};

struct HubLag {
  std::uint64_t bytes = 0;        // Stored.
  std::optional<IndexLag> index;  // Empty if it is off.
  std::vector<GroupLag> groups;
};

struct HubSurvey {
  std::shared_ptr<Hub> hub;
  HubLag lag;
  TrafficRates rates;
  std::vector<KeyHeat> hot_writes;
  std::vector<KeyHeat> hot_reads;
  std::vector<Warning> warnings;
};

struct DiskUse {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t reserve = 0;
};

struct ListenerFacts {
  std::string name;
  std::string address;  // As advertised.
  bool tls = false;
};

// What never changes while a broker runs.
struct NodeFacts {
  std::vector<ListenerFacts> listeners;
  std::size_t connections_max = 0;
  Timestamp started;
};

struct NodeSurvey {
  std::string_view version;
  NodeFacts facts;
  absl::Status health;
  std::optional<DiskUse> disk;  // Empty if it cannot be measured.
  std::size_t connections = 0;
  std::uint64_t journal_syncs = 0;
  std::vector<ClusterFigure> cluster;
  std::vector<Warning> warnings;  // Those that are of no hub.
  std::vector<HubSurvey> hubs;
};

}  // namespace braid
