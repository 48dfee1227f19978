#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/shell/run.h"

int main(int argc, char** argv) {
  namespace cli = braid::cli;
  const cli::Command program{
      .name = "braid",
      .summary = "An event streaming broker, and its client",
      .examples = {{"Start a broker", "braid serve"},
                   {"Create a hub and send it an event", "braid hub create orders && echo hello | braid send orders"},
                   {"Read it as a member of a group", "braid consume orders --group billing"}},
      .subcommands =
          {
              // In the order that help lists them.
              cli::ServeCommand(),
              cli::CheckCommand(),
              cli::HubCommand(),
              cli::SendCommand(),
              cli::ReadCommand(),
              cli::ConsumeCommand(),
              cli::GroupCommand(),
              cli::QueryCommand(),
              cli::DeleteCommand(),
              cli::KeysCommand(),
              cli::FeedCommand(),
              cli::AccessCommand(),
              cli::TlsCommand(),
              cli::BackupCommand(),
              cli::ClusterCommand(),
              cli::BenchCommand(),
          },
  };
  return cli::Run(program, std::vector<std::string>(argv + 1, argv + argc));
}
