#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/shell/command.h"

namespace braid::cli {

// `path` is what calls the command, such as "braid hub create". `options` are its own and the shared ones.
std::string HelpFor(const Command& command, std::string_view path, const std::vector<Option>& options);

}  // namespace braid::cli
