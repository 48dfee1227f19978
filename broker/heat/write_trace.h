#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace braid {

// What heat needs to know of one batch, gathered while it is admitted.
class WriteTrace {
 public:
  // For each event. `key` does not outlive the call.
  void Count(std::optional<std::string_view> /*key*/, std::size_t /*bytes*/) {}
};

}  // namespace braid
