#include "broker/heat/write_trace.h"

#include <cmath>

#include "broker/heat/write_clock.h"
#include "protocol/bytes.h"

namespace braid {

void Sampler::DrawSkip() {
  skip_ = 1;
  if (stride_ == 1) return;
  const std::uint64_t seed = ++random_;
  const std::uint64_t bits = StoreHash({reinterpret_cast<const char*>(&seed), sizeof seed});
  const float uniform = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
  skip_ += static_cast<std::uint32_t>(std::log(uniform) / std::log1p(-1 / static_cast<float>(stride_)));
}

void WriteTrace::Hash(std::string_view key) {
  const std::uint32_t hash = WriteClock::HashOf(key);
  if (hashes_.empty() || hashes_.back() != hash) hashes_.push_back(hash);
}

void WriteTrace::Sample(std::optional<std::string_view> key, std::size_t bytes) {
  if (!key) {
    ++keyless_samples_;
    return;
  }
  AppendSized(samples_, *key);
  AppendBigEndian(samples_, static_cast<std::uint32_t>(bytes));
}

}  // namespace braid
