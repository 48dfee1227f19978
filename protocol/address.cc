#include "protocol/address.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {

absl::StatusOr<Address> ParseAddress(std::string_view text, std::uint16_t default_port) {
  if (text.find(';') != std::string_view::npos) {  // Not quoted, since it may hold a secret.
    return Error(ErrorCode::kInvalidArgument, "a connection string was given where HOST:PORT belongs");
  }
  const bool bracketed = text.starts_with('[');
  const std::size_t host_end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  const std::string_view host = bracketed ? text.substr(1, host_end - 1) : text.substr(0, host_end);
  const std::string_view rest = text.substr(std::min(host_end + (bracketed ? 1 : 0), text.size()));

  Address address{std::string(host), default_port};
  bool valid = !host.empty() && (!bracketed || host_end < text.size()) && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(".-_:%").find(c) != std::string_view::npos;
  });
  if (!rest.empty()) {
    const auto [end, error] = std::from_chars(rest.data() + 1, rest.data() + rest.size(), address.port);
    valid = valid && rest[0] == ':' && error == std::errc() && end == rest.data() + rest.size();
  }
  if (!valid) {
    return Error(ErrorCode::kInvalidArgument, "{} is not an address; write HOST:PORT, as 127.0.0.1:{} or [::1]:{}",
                 Quote(text), default_port, default_port);
  }
  return address;
}

std::string FormatAddress(const Address& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return ipv6 ? fmt::format("[{}]:{}", address.host, address.port) : fmt::format("{}:{}", address.host, address.port);
}

std::string MachineName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 && name[0] != '\0' ? name.data() : "localhost";
}

}  // namespace braid
