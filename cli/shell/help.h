#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/shell/command.h"

namespace braid::cli {

// `path` is what calls the command, such as "braid hub create". `options` are its own and the shared ones.
std::string HelpFor(const Command& command, std::string_view path, const std::vector<Option>& options);

// Breaks lines between words to fit 100 columns, for text that starts at column `indent`.
std::string WrapText(const std::string& text, std::size_t indent);

}  // namespace braid::cli
