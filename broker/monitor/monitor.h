// What a node says of itself.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <utility>

namespace braid {

// Safe to call from any thread, and no call waits for the disk.
class Monitor {
 public:
  explicit Monitor(std::function<absl::Status()> health) : health_(std::move(health)) {}

  // Why the broker cannot take writes, if it cannot.
  absl::Status Health() const;

 private:
  const std::function<absl::Status()> health_;
};

}  // namespace braid
