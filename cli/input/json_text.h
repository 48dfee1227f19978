// Values for JSON that is formatted by hand, because Boost.JSON writes 1.25 as 1.25E0, and leaves some control
// characters as they are.
#pragma once

#include <string>
#include <string_view>

#include "protocol/json.h"

namespace braid::cli {

// `text` must be UTF-8.
std::string AsJsonString(std::string_view text);
// The fewest digits that read back as `number`, which must be finite, with no exponent.
std::string AsJsonDecimal(double number);
// With its strings and numbers written as above.
std::string AsJsonText(const json::value& value);

}  // namespace braid::cli
