#include "cli/receive/exec_handler.h"

#include <algorithm>

#include "cli/receive/shell_command.h"
#include "cli/shell/output.h"
#include "cli/shell/stop_signal.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

std::string DescribeBatch(std::span<const ReceivedEvent> batch) {
  return fmt::format("the batch of {} that starts at {}:{}", Counted(batch.size(), "event"), batch.front().partition,
                     batch.front().sequence);
}

bool WorthGoingOn(const Member& member) { return !member.batch().empty() && !StopRequested(); }

}  // namespace

absl::StatusOr<bool> ExecHandler::Handle(Member& member) {
  Duration backoff = plan_.backoff;
  for (std::int64_t attempt = 1; WorthGoingOn(member); ++attempt) {
    BRAID_ASSIGN_OR_RETURN(const CommandResult result,
                           RunShellCommand(plan_.command, member.batch(), plan_.time_limit));
    ever_succeeded_ |= result.failure.empty();
    if (result.failure.empty()) return true;
    // The command shares our output, and the batch is not to blame if nobody reads that.
    BRAID_RETURN_IF_ERROR(CheckOutputIsRead());

    const std::string report =
        fmt::format("the command {} on {} (attempt {}{})", result.failure, DescribeBatch(member.batch()), attempt,
                    plan_.attempts ? fmt::format(" of {}", *plan_.attempts) : "");
    if (StopRequested()) {
      Say(report + "; stopping, so it will be delivered again");
      break;
    }
    // A mistyped command must not move the whole hub to the dead-letter hub.
    if (result.not_found && !ever_succeeded_) {
      return Error(ErrorCode::kInvalidArgument, "{}, so the shell cannot find or run it; the batch is not checkpointed",
                   report);
    }
    if (attempt == plan_.attempts) {
      if (!dead_letters_)
        return Error(ErrorCode::kCancelled, "{}; giving up, and the batch is not checkpointed", report);
      Say(fmt::format("{}; parking it in hub {}", report, Quote(dead_letters_->name())));
      return Park(member, *dead_letters_, "the command " + result.failure);
    }
    Say(fmt::format("{}; trying again in {}", report, FormatDuration(backoff)));
    BRAID_RETURN_IF_ERROR(member.Pause(backoff));
    backoff = std::min(2 * backoff, plan_.backoff_max);
  }
  return false;
}

absl::StatusOr<bool> ExecHandler::Park(Member& member, DeadLetterHub& hub, const std::string& reason) const {
  while (WorthGoingOn(member)) {
    absl::Status status = hub.Park(member.batch(), reason);
    if (status.ok()) return true;
    if (!IsRetriable(status)) return status;
    Say(fmt::format("{}; trying again", MessageOf(status)));
    BRAID_RETURN_IF_ERROR(member.Pause(plan_.backoff));
  }
  return false;
}

}  // namespace braid::cli
