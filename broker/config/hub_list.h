// The list of hubs in a configuration file.
#pragma once

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "broker/config/yaml_tree.h"
#include "broker/node/node_config.h"

namespace braid {

inline constexpr std::string_view kHubsKey = "hubs";

// Checked against the limits of `node`.
absl::StatusOr<std::vector<ConfiguredHub>> HubsIn(const YamlDocument& document, const NodeConfig& node);

}  // namespace braid
