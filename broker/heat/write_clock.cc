#include "broker/heat/write_clock.h"

#include <algorithm>

namespace braid {
namespace {

// Powers of two. At a million writes a second to other keys, a copy is lost for nothing 60 times a second.
constexpr std::size_t kClockStripes = 16384;
constexpr std::size_t kClockStripesMin = 256;

}  // namespace

WriteClock::WriteClock(Allowance& memory)
    : claim_(memory.Take(kClockStripes * sizeof(std::uint64_t))), stripes_(claim_ ? kClockStripes : kClockStripesMin) {}

void WriteClock::Stamp(std::span<const std::uint32_t> hashes) {
  const std::uint64_t time = ++now_;
  for (const std::uint32_t hash : hashes) stripes_[hash & (stripes_.size() - 1)].store(time, std::memory_order_release);
}

bool WriteClock::WrittenAfter(std::uint64_t time, std::span<const std::uint32_t> hashes) const {
  return all_ > time ||
         std::ranges::any_of(hashes, [&](std::uint32_t hash) { return stripes_[hash & (stripes_.size() - 1)] > time; });
}

}  // namespace braid
