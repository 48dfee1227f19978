#pragma once

#include <algorithm>
#include <span>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {

// `names` are in the order of the enum.
template <typename Enum>
absl::StatusOr<Enum> ParseChoice(std::string_view what, std::string_view name,
                                 std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return Error(ErrorCode::kInvalidArgument, "{} is not a {} ({}){}", Quote(name), what, fmt::join(names, ", "),
               DidYouMean(name, names));
}

}  // namespace braid
