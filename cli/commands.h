// Every command of the program.
#pragma once

#include "cli/shell/command.h"

namespace braid::cli {

// One declaration for each command, such as: Command ServeCommand();

}  // namespace braid::cli
