#include "cli/input/json_text.h"

#include <array>
#include <charconv>

#include "cli/input/json_string.h"

namespace braid::cli {

std::string AsJsonString(std::string_view text) {
  std::string quoted;
  AppendJsonString(quoted, text);
  return quoted;
}

std::string AsJsonDecimal(double number) {
  std::array<char, 400> digits{};  // Room for any double.
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

}  // namespace braid::cli
