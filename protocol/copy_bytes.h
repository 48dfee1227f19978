#pragma once

#include <algorithm>
#include <string_view>

namespace braid {

// Gives the end of what it wrote. Not std::ranges::copy, which in GCC 12 takes constant bytes one at a time.
inline char* CopyBytes(std::string_view bytes, char* to) { return std::copy_n(bytes.data(), bytes.size(), to); }

}  // namespace braid
