#include "cli/commands.h"

namespace braid::cli {

Command KeysCommand() {
  return {.name = "keys",
          .summary = "List a hub's largest keys, or choose a key for a new hub",
          .examples = {{"Rank a file's fields as keys", "braid keys test flights.csv"}},
          .subcommands = {KeysTopCommand(), KeysTestCommand()}};
}

}  // namespace braid::cli
