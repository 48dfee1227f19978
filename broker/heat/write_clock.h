// When each of a hub's keys was last written, on a clock that counts batches. Keys share stripes, so a key may seem to
// have been written when it was not, and never the reverse.
//
// A batch is committed, then stamped here, then acknowledged. A read that takes now() and then the log's ends therefore
// holds every batch stamped up to that time, and any other is stamped later before its writer hears of it. A retry
// that is answered ahead of its original carries the same keys, and stamps them itself.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "broker/heat/allowance.h"
#include "broker/keys/key_layout.h"

namespace braid {

// Stamped by one thread at a time, and read by any.
class WriteClock {
 public:
  explicit WriteClock(Allowance& memory);

  static std::uint32_t HashOf(std::string_view key) { return static_cast<std::uint32_t>(StoreHash(key)); }

  void Stamp(std::span<const std::uint32_t> hashes);
  // For a batch whose keys are not known.
  void StampAll() { all_ = ++now_; }

  std::uint64_t now() const { return now_; }
  bool WrittenAfter(std::uint64_t time, std::span<const std::uint32_t> hashes) const;

 private:
  const Allowance::Claim claim_;
  std::vector<std::atomic<std::uint64_t>> stripes_;
  std::atomic<std::uint64_t> now_ = 0;
  std::atomic<std::uint64_t> all_ = 0;
};

}  // namespace braid
