// A broker's settings, from flags, variables and a file, which override each other in that order.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/node/node_config.h"

namespace braid {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError, kOff };

struct Config {
  NodeConfig node;
  LogLevel log_level = LogLevel::kInfo;
  bool log_json = false;
  std::string host = "127.0.0.1";  // These four are for each listener that has none of its own.
  std::string advertise;
  std::string tls_certificate;
  std::string tls_key;
  std::vector<std::string> warnings;  // For the log, which cannot be set up until the settings are known.
};

struct ConfigSources {
  std::optional<std::string> file;               // By default the one in BRAID_CONFIG, if any.
  std::map<std::string, std::string> variables;  // The environment. An empty variable counts as unset.
  std::map<std::string, std::string> flags;      // By name, such as "--native-bind".
  bool free_ports = false;                       // Whether every listener gets port 0, whatever else is set.
};

// A failure says where the setting at fault came from: a file and line, a variable or a flag.
absl::StatusOr<Config> LoadConfig(const ConfigSources& sources);

}  // namespace braid
