#include "protocol/percent.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <charconv>
#include <cstdint>

namespace braid {

std::string PercentEncode(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (absl::ascii_isalnum(byte) || std::string_view("-._~").find(byte) != std::string_view::npos) {
      text += byte;
    } else {
      text += fmt::format("%{:02X}", static_cast<std::uint8_t>(byte));
    }
  }
  return text;
}

std::optional<std::string> PercentDecode(std::string_view text, bool plus_is_space) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      bytes += plus_is_space && text[i] == '+' ? ' ' : text[i];
      continue;
    }
    if (i + 2 >= text.size()) return std::nullopt;
    const char* digits = &text[i + 1];
    std::uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
    i += 2;
  }
  return bytes;
}

}  // namespace braid
