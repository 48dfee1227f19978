// A hub's settings as the configs of a Kafka topic, and back (docs/reference/kafka.md, "Topics").
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "braid/types.h"
#include "protocol/limits.h"

namespace braid::kafka {

// The numbers are Kafka's.
enum class ConfigType : std::uint8_t { kBoolean = 1, kString = 2, kInt = 3, kLong = 5, kDouble = 6, kList = 7 };

struct ConfigEntry {
  std::string_view name;
  ConfigType type;
  std::string value;
  bool is_default = true;
};

using ConfigMap = std::map<std::string, std::string>;

// With the partitioner of Kafka's Java client, so that other protocols put a key where that does.
HubSettings NewTopic(std::string_view name);
// Whether its cleanup.policy has "delete".
bool ExpiresEvents(const HubSettings& hub);
// Its max.message.bytes, which binds only Kafka's producers, and raises no limit of the node's.
std::size_t BatchBytesMax(const HubSettings& hub);

// All of them, in order of name.
std::vector<ConfigEntry> DescribeTopic(const HubSettings& hub, const Limits& limits);
// `hub` with just these configs set, and the others at their defaults.
absl::StatusOr<HubSettings> ConfigureTopic(HubSettings hub, const ConfigMap& configs);

// The items of a value that is a list.
std::vector<std::string> ItemsOf(std::string_view list);

}  // namespace braid::kafka
