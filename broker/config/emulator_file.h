// The Config.json of Microsoft's Event Hubs emulator.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/config/yaml_tree.h"

namespace braid {

// Whether it is JSON with the key UserConfig, even if it is broken.
bool IsEmulatorFile(std::string_view text);

// What a YAML file with the same hubs would say, with this file's lines. An unknown key adds to `warnings`.
absl::StatusOr<YamlDocument> ReadEmulatorFile(std::string file, std::string_view text,
                                              std::vector<std::string>& warnings);

}  // namespace braid
