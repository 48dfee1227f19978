// The --key of a command that names one key of a hub.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/shell/command.h"

namespace braid::cli {

Option KeyOption();
// Each --key. An empty one is remembered in `arguments`.
std::vector<std::string> KeyPartsFrom(Arguments& arguments);
// One part is the whole key as it stands. Several are joined as a composite key's are. Fails if the hub's key paths
// can give no such key.
absl::StatusOr<std::string> KeyOfParts(const std::vector<std::string>& parts, const HubSettings& hub);

}  // namespace braid::cli
