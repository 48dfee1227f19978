#include "broker/node/warning_gate.h"

#include <spdlog/spdlog.h>

namespace braid {

void WarningGate::Warn(const std::string& message) {
  constexpr std::size_t kWarningsMax = 100;
  {
    const std::lock_guard lock(mutex_);
    if (const SteadyTime now = SteadyClock::now(); now >= minute_ends_) {
      minute_ends_ = now + std::chrono::minutes(1);
      logged_.clear();
    }
    if (logged_.size() == kWarningsMax || !logged_.insert(message).second) return;
  }
  spdlog::warn("{}", message);
}

}  // namespace braid
