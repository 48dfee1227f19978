// Every command of the program.
#pragma once

#include "cli/shell/command.h"

namespace braid::cli {

Command ServeCommand();
// One declaration for each command, such as: Command ServeCommand();

}  // namespace braid::cli
