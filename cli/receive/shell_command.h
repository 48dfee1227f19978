#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <span>
#include <string>

#include "braid/consumer.h"

namespace braid::cli {

struct CommandResult {
  std::string failure;     // Such as "exited with status 3". Empty if it exited 0.
  bool not_found = false;  // The shell could not find or run what was named.
};

// Runs `command` with /bin/sh, with the events as JSON lines on its standard input, and waits for it. The input is a
// file in memory, so the command may read as little of it as it likes. Its output is ours.
//
// The command has a process group of its own, so that Ctrl-C lets it finish. Past `time_limit` that group gets SIGTERM,
// and then SIGKILL. Fails only if the command cannot be started.
absl::StatusOr<CommandResult> RunShellCommand(std::string command, std::span<const ReceivedEvent> events,
                                              std::optional<Duration> time_limit);

}  // namespace braid::cli
