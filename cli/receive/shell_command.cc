#include "cli/receive/shell_command.h"

#include <absl/cleanup/cleanup.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "cli/receive/event_text.h"
#include "cli/shell/output.h"
#include "protocol/error.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

constexpr Duration kKillGrace = std::chrono::seconds(2);
constexpr int kShellCannotRun = 126;
constexpr int kShellCannotFind = 127;

absl::Status CannotStart(int error) {
  return Error(ErrorCode::kInternal, "cannot start the command: {}", SystemMessage(error));
}

absl::Status FillInput(int input, std::span<const ReceivedEvent> events) {
  BRAID_RETURN_IF_ERROR(EventText(EventStyle::kJson).Write(events, [&](std::string_view text) {
    const int error = WriteFully(input, text);
    return error == 0 ? absl::OkStatus() : CannotStart(error);
  }));
  return ::lseek(input, 0, SEEK_SET) == 0 ? absl::OkStatus() : CannotStart(errno);
}

absl::StatusOr<pid_t> StartShell(std::string command, int input) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  // A command that kept our sockets open would hide our death from the broker.
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  sigset_t restored;
  ::sigemptyset(&restored);
  ::sigaddset(&restored, SIGPIPE);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words{shell.data(), flag.data(), command.data(), nullptr};
  pid_t child = 0;
  const int error = ::posix_spawn(&child, shell.c_str(), &files, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) return CannotStart(error);
  return child;
}

// Leaves the child unreaped, so that its id still names its process group.
bool EndsWithin(pid_t child, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (std::chrono::microseconds pause{100};;
       pause = std::min<std::chrono::microseconds>(pause * 5 / 4, Duration(20))) {
    siginfo_t ended{};
    if (::waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) {
      return true;
    }
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
}

absl::StatusOr<CommandResult> Reap(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return Error(ErrorCode::kInternal, "cannot wait for the command: {}", SystemMessage(errno));
  }
  if (WIFSIGNALED(status)) return CommandResult{fmt::format("was ended by signal {}", WTERMSIG(status))};
  const int code = WEXITSTATUS(status);
  if (code == 0) return CommandResult{};
  return CommandResult{fmt::format("exited with status {}", code), code == kShellCannotRun || code == kShellCannotFind};
}

}  // namespace

absl::StatusOr<CommandResult> RunShellCommand(std::string command, std::span<const ReceivedEvent> events,
                                              std::optional<Duration> time_limit) {
  const int input = ::memfd_create("braid-batch", MFD_CLOEXEC);
  if (input < 0) return CannotStart(errno);
  const absl::Cleanup close_input = [input] { ::close(input); };
  BRAID_RETURN_IF_ERROR(FillInput(input, events));

  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If our parent left it ignored, exit statuses would be thrown away.
  BRAID_ASSIGN_OR_RETURN(const pid_t child, StartShell(std::move(command), input));
  if (!time_limit || EndsWithin(child, *time_limit)) return Reap(child);

  ::kill(-child, SIGTERM);
  EndsWithin(child, kKillGrace);
  ::kill(-child, SIGKILL);
  BRAID_RETURN_IF_ERROR(Reap(child).status());
  return CommandResult{fmt::format("ran past its time limit of {}", FormatDuration(*time_limit))};
}

}  // namespace braid::cli
