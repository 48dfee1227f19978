#include "cli/commands.h"

namespace braid::cli {

Command KeysCommand() {
  return {.name = "keys",
          .summary = "Choose a key for a hub",
          .examples = {{"Rank a file's fields as keys", "braid keys test flights.csv"}},
          .subcommands = {KeysTestCommand()}};
}

}  // namespace braid::cli
