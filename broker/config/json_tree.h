#pragma once

#include "broker/config/yaml_tree.h"

namespace braid {

// JSON with comments and trailing commas, as the same tree that YAML gives and under the same limits. Keys may repeat.
absl::StatusOr<YamlDocument> ParseJsonTree(std::string file, std::string_view text);

}  // namespace braid
