// Everything that can be set about one broker. conf/braid.yaml explains each setting.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "braid/types.h"
#include "broker/auth/access_key.h"
#include "broker/cluster/cluster_options.h"
#include "broker/heat/heat_options.h"
#include "broker/keys/key_options.h"
#include "broker/log/log_options.h"
#include "protocol/address.h"
#include "protocol/limits.h"

namespace braid {

inline constexpr std::uint16_t kKafkaPort = 9092;
inline constexpr std::uint16_t kKafkaTlsPort = 9093;

struct ListenerConfig {
  Address bind;                      // Port 0 lets the system choose.
  std::optional<Address> advertise;  // What clients are told. By default, and with port 0, as bound.
  std::string tls_certificate;       // PEM files. With both set, the listener speaks only TLS.
  std::string tls_key;
  std::string bind_origin;  // Where `bind` was set, for messages.
};

struct ConfiguredHub {
  HubSettings settings;  // To make it with, if it is missing.
  json::object
      written;  // The settings that were spelled out, as HubSettingsToJson has them: to update it with, if not.
  std::vector<std::string> groups;  // Consumer groups to declare.
};

struct NodeConfig {
  std::filesystem::path data = "data";
  unsigned threads = 0;   // For connections. 0 is one for each core.
  bool insecure = false;  // Whether a listener may be beyond loopback while there are no access keys.

  ListenerConfig native{.bind = {"127.0.0.1", kNativePort}};
  ListenerConfig http{.bind = {"127.0.0.1", 5300}};
  ListenerConfig amqp{.bind = {"127.0.0.1", kAmqpPort}};
  Duration amqp_idle_timeout = std::chrono::minutes(4);
  ListenerConfig kafka{.bind = {"127.0.0.1", kKafkaPort}};
  bool kafka_auto_create = false;  // Whether a Kafka client that asks for a missing topic makes it.
  Duration kafka_join_delay = std::chrono::seconds(3);  // How long an empty group's first member waits for others.
  ListenerConfig blob{.bind = {"127.0.0.1", 10000}};
  bool groups_auto_create = true;  // Whether a consumer may use a group that was not declared.

  ClusterOptions cluster;
  ListenerConfig peers{.bind = {"127.0.0.1", kPeerPort}};  // Only in a cluster.

  std::uint64_t segment_bytes = kSegmentBytesDefault;  // From 64 KiB to 1 GiB.
  std::uint64_t journal_bytes = kJournalBytesDefault;  // From 128 KiB to 1 GiB, and at most 1/16 of the disk.
  std::optional<std::uint64_t> disk_reserve;  // Writes are refused below this much free. By default 5%, at most 1 GiB.

  std::uint64_t key_memory = KeyOptions().memory;
  std::uint64_t key_lag_bytes_max = KeyOptions().lag_bytes_max;
  HeatOptions heat;
  Duration warn_after = std::chrono::minutes(1);  // Of a stalled group, or a trailing index.

  Limits limits;
  std::size_t connections_max = 10'000;
  std::size_t hubs_max = 10'000;
  std::size_t request_memory = 192 * kMiB;  // Requests received and not yet answered. At least one frame.
  std::size_t reply_memory = 128 * kMiB;    // Events read and not yet sent. At least one frame.
  Duration stall_timeout = std::chrono::seconds(30);

  std::vector<ConfiguredHub> hubs;
  std::vector<AccessKey> access_keys;
};

enum class ListenerKind : std::uint8_t { kNative, kHttp, kAmqp, kKafka, kBlob };

struct NamedListener {
  ListenerKind kind;
  std::string_view name;  // Of its settings, and in the ready file.
  ListenerConfig NodeConfig::* member;
  std::uint16_t tls_port = 0;  // If TLS has a usual port of its own.
};

// In the order of their kinds.
inline constexpr auto kListeners = std::to_array<NamedListener>({
    {ListenerKind::kNative, "native", &NodeConfig::native},
    {ListenerKind::kHttp, "http", &NodeConfig::http},
    {ListenerKind::kAmqp, "amqp", &NodeConfig::amqp, kAmqpTlsPort},
    {ListenerKind::kKafka, "kafka", &NodeConfig::kafka, kKafkaTlsPort},
    {ListenerKind::kBlob, "blob", &NodeConfig::blob},
});
// Its clients are the other nodes. They speak the native protocol's frames.
inline constexpr NamedListener kPeerListener{ListenerKind::kNative, "cluster", &NodeConfig::peers};

}  // namespace braid
