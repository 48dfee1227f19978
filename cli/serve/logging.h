// The broker's log, on standard error. One message is always one line, whatever text it holds.
#pragma once

#include "broker/config/config.h"

namespace braid::cli {

void StartLogging(const Config& config);

// Gives back how the broker ended, for the usual last message. In a JSON log, that message would be the one line that
// is not JSON, so there a failure is logged, and the process exits with 1.
absl::Status FinishLogging(const Config& config, absl::Status ending);

}  // namespace braid::cli
