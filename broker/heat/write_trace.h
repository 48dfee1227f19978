#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace braid {

// Picks one in `stride`, each by its own chance, so that no pattern of keys or size of batch biases the sample.
class Sampler {
 public:
  Sampler() = default;  // Picks none of a batch's events.
  Sampler(std::uint32_t stride, std::uint64_t seed) : random_(seed), stride_(stride) { DrawSkip(); }

  bool Picks() {
    if (--skip_ != 0) return false;
    DrawSkip();
    return true;
  }
  std::uint32_t stride() const { return stride_; }

 private:
  void DrawSkip();

  std::uint64_t random_ = 0;
  std::uint32_t stride_ = 1;
  std::uint32_t skip_ = UINT32_MAX;
};

// What heat needs to know of one batch, gathered while it is admitted.
class WriteTrace {
 public:
  // For each event. `key` does not outlive the call.
  void Count(std::optional<std::string_view> key, std::size_t bytes) {
    ++events_;
    bytes_ += bytes;
    if (hashes_keys_ && key) Hash(*key);
    if (sampler_.Picks()) Sample(key, bytes);
  }

 private:
  friend class HubHeat;

  void Hash(std::string_view key);
  void Sample(std::optional<std::string_view> key, std::size_t bytes);

  std::uint64_t bytes_ = 0;
  std::uint32_t events_ = 0;
  std::uint32_t keyless_samples_ = 0;
  Sampler sampler_;
  std::string samples_;       // For each with a key: the sized key, and the event's bytes.
  bool hashes_keys_ = false;  // Only while the hub has copies.
  std::vector<std::uint32_t> hashes_;
};

}  // namespace braid
