#pragma once

#include <absl/status/status.h>

#include <functional>
#include <memory>
#include <string>

#include "braid/types.h"

namespace braid {

// What one HTTP connection knows of its broker.
struct HttpContext {
  // Why the broker cannot take writes, if it cannot. Called on a network thread, so it must not wait.
  std::function<absl::Status()> health;
  // For a whole request to arrive, counted from the reply before it; and for a whole reply to leave.
  Duration stall_timeout = std::chrono::seconds(30);
  // Whether the listener is on loopback. Then Host must be loopback too, or `advertised_host`.
  bool loopback_only = true;
  std::string advertised_host;
  // Held for the life of the connection.
  std::shared_ptr<void> slot;
};

}  // namespace braid
