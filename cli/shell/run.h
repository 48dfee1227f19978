#pragma once

#include <string>
#include <vector>

#include "cli/shell/command.h"

namespace braid::cli {

// Runs the command that `words` name, or prints help or the version. Returns the exit status: 0 when done or when the
// reader of standard output has gone, 1 after a failure, and 2 after wrong usage. SIGPIPE is ignored from here on.
int Run(const Command& program, const std::vector<std::string>& words);

}  // namespace braid::cli
