// Percent-encoding, as in URLs and shared access signatures.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace braid {

// Leaves only letters, digits and "-._~" as they are.
std::string PercentEncode(std::string_view bytes);

// Nothing if a '%' lacks its two hex digits. Bytes that should have been encoded are taken as they are, since curl
// sends what was typed.
std::optional<std::string> PercentDecode(std::string_view text, bool plus_is_space);

}  // namespace braid
