#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace braid {

// Bytes for those who can do without them, and so never wait. Safe to call from any thread.
class Allowance {
 public:
  struct GiveBack {
    void operator()(Allowance* to) const { to->used_ -= bytes; }
    std::size_t bytes;
  };
  using Claim = std::unique_ptr<Allowance, GiveBack>;

  explicit Allowance(std::size_t bytes_max) : bytes_max_(bytes_max) {}

  // Null if there is not that much left.
  Claim Take(std::size_t bytes) {
    std::size_t used = used_;
    do {
      if (used + bytes > bytes_max_) return {};
    } while (!used_.compare_exchange_weak(used, used + bytes));
    return {this, GiveBack{bytes}};
  }
  std::size_t used() const { return used_; }

 private:
  const std::size_t bytes_max_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace braid
