#pragma once

#include <absl/container/flat_hash_set.h>

#include <mutex>
#include <string>

#include "protocol/steady_time.h"

namespace braid {

// Logs what clients do wrong. They retry, so each message is logged once a minute, and at most 100 in all.
// Safe to call from any thread.
class WarningGate {
 public:
  void Warn(const std::string& message);

 private:
  std::mutex mutex_;
  SteadyTime minute_ends_;
  absl::flat_hash_set<std::string> logged_;
};

}  // namespace braid
