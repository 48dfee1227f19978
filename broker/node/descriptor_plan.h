// How the open-file limit is shared out, so that connections never take what the log and the key store need.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>

namespace braid {

struct DescriptorPlan {
  std::size_t segments = 0;
  std::size_t key_files = 0;
  std::size_t connections = 0;
};

// Warns if the limit allows fewer connections than are wanted, and fails if it allows none.
absl::StatusOr<DescriptorPlan> PlanDescriptors(std::size_t connections_wanted, unsigned threads);

}  // namespace braid
