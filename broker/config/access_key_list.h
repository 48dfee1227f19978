// The list of access keys in a configuration file.
#pragma once

#include <string_view>
#include <vector>

#include "broker/auth/access_key.h"
#include "broker/config/yaml_tree.h"

namespace braid {

inline constexpr std::string_view kAccessKeysKey = "access_keys";

absl::StatusOr<std::vector<AccessKey>> AccessKeysIn(const YamlDocument& document);

}  // namespace braid
