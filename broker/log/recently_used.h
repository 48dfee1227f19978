#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <memory>
#include <mutex>

namespace braid {

// Keeps alive the things touched most recently. Their owners hold weak pointers, and make a thing again once it has
// gone. Safe to call from any thread.
class RecentlyUsed {
 public:
  explicit RecentlyUsed(std::size_t count_max) : count_max_(count_max) {}

  void Touch(std::shared_ptr<const void> thing);
  void Forget(const void* thing);

 private:
  using Things = std::list<std::shared_ptr<const void>>;

  const std::size_t count_max_;
  std::mutex mutex_;
  Things things_;  // The newest first.
  absl::flat_hash_map<const void*, Things::iterator> places_;
};

}  // namespace braid
