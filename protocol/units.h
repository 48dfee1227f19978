// Sizes, durations and times as people write them.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "braid/types.h"

namespace braid {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

// Far enough from overflow that any two durations and a time can be added.
inline constexpr Duration kDurationMax = std::chrono::days(36500);

// "4096", "512KB", "1.5 GB" (powers of 1,000) or "64MiB" (powers of 1,024), in any case.
absl::StatusOr<std::uint64_t> ParseSize(std::string_view text);
// A setting or a limit. Exact in the unit that divides the size, as "2 MiB" or "10 GB"; otherwise rounded, as "1.5 MB".
std::string FormatSize(std::uint64_t bytes);
// Always in powers of 1,000, as "2.1 MB" or "17 B", so that the figures of a report can be compared.
std::string FormatMeasuredSize(std::uint64_t bytes);

// "500ms", "2s", "1.5h", "7d" or "1h30m". A number other than 0 needs its unit.
absl::StatusOr<Duration> ParseDuration(std::string_view text);
// Exact, in the largest unit that divides it.
std::string FormatDuration(Duration duration);

// RFC 3339, or a date alone, which means its start in UTC.
absl::StatusOr<Timestamp> ParseTime(std::string_view text);
// RFC 3339 in UTC, to the microsecond.
std::string FormatTime(Timestamp time);

inline std::int64_t Microseconds(Timestamp time) { return time.time_since_epoch().count(); }
inline Timestamp FromMicroseconds(std::int64_t count) { return Timestamp(std::chrono::microseconds(count)); }
inline Timestamp Now() { return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()); }

}  // namespace braid
