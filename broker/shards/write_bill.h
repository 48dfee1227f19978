#pragma once

#include <optional>
#include <string_view>

#include "protocol/request_units.h"

namespace braid {

// What one batch costs and which shards pay, gathered while it is admitted.
class WriteBill {
 public:
  // For each event. `key` does not outlive the call.
  void Count(std::optional<std::string_view> /*key*/, std::size_t bytes) { bytes_ += bytes; }
  std::uint32_t charge() const { return WriteCharge(bytes_); }

 private:
  std::uint64_t bytes_ = 0;
};

}  // namespace braid
