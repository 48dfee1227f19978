// An Event Hubs publisher: a sender whose name is the key of all that it sends.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string_view>

namespace braid {

// The key of an event that gives `key`, and is sent as `publisher` if there is one. A publisher may give no other.
absl::StatusOr<std::optional<std::string_view>> KeySentAs(std::optional<std::string_view> publisher,
                                                          std::optional<std::string_view> key);

}  // namespace braid
