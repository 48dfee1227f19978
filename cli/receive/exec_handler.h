#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "cli/receive/dead_letter.h"
#include "cli/receive/member.h"

namespace braid::cli {

struct ExecPlan {
  std::string command;
  std::optional<Duration> time_limit;
  std::optional<std::int64_t> attempts;  // Empty for no end.
  Duration backoff{0};                   // After the first failure. It doubles, up to `backoff_max`.
  Duration backoff_max{0};
};

// Gives each batch to a shell command until that succeeds. Once the attempts are used up, the batch is parked, or the
// member stops if there is no dead-letter hub.
class ExecHandler {
 public:
  ExecHandler(ExecPlan plan, std::optional<DeadLetterHub> dead_letters)
      : plan_(std::move(plan)), dead_letters_(std::move(dead_letters)) {}

  // A Member::Handler.
  absl::StatusOr<bool> Handle(Member& member);

 private:
  absl::StatusOr<bool> Park(Member& member, DeadLetterHub& hub, const std::string& reason) const;

  ExecPlan plan_;
  std::optional<DeadLetterHub> dead_letters_;
  bool ever_succeeded_ = false;
};

}  // namespace braid::cli
