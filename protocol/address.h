#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace braid {

inline constexpr std::uint16_t kNativePort = 7400;
inline constexpr std::uint16_t kAmqpPort = 5672;
inline constexpr std::uint16_t kAmqpTlsPort = 5671;

struct Address {
  std::string host;  // A name, or an IP address without brackets.
  std::uint16_t port = 0;

  friend bool operator==(const Address&, const Address&) = default;
};

// "HOST:PORT", "[::1]:PORT", or a host alone.
absl::StatusOr<Address> ParseAddress(std::string_view text, std::uint16_t default_port);
std::string FormatAddress(const Address& address);

std::string MachineName();

}  // namespace braid
