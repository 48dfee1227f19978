#pragma once

#include <string_view>

namespace braid {

// The file that says what a data directory is, and what it says from a backup's first byte until its last is synced.
inline constexpr const char* kFormatFileName = "braid-format";
inline constexpr std::string_view kUnfinishedBackupLine = "unfinished braid backup\n";

}  // namespace braid
