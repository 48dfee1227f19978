// What a configuration file says, before any value is interpreted.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "broker/config/settings.h"
#include "broker/config/yaml_tree.h"

namespace braid {

// Every setting in the file. Any key that is not a setting or "hubs" is a fault.
absl::StatusOr<std::vector<SettingValue>> ValuesIn(const YamlDocument& document);

}  // namespace braid
