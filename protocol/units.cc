#include "protocol/units.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t factor;
};

// Largest first.
constexpr auto kSizeUnits = std::to_array<Unit>({{"TiB", 1024 * kGiB},
                                                 {"TB", 1'000'000'000'000},
                                                 {"GiB", kGiB},
                                                 {"GB", 1'000'000'000},
                                                 {"MiB", kMiB},
                                                 {"MB", 1'000'000},
                                                 {"KiB", kKiB},
                                                 {"KB", 1'000},
                                                 {"B", 1},
                                                 {"", 1}});
constexpr auto kDurationUnits =
    std::to_array<Unit>({{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}});

std::string_view TakeWhile(std::string_view& text, bool (*wanted)(unsigned char)) {
  std::size_t size = 0;
  while (size < text.size() && wanted(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

// Takes one number and its unit from the front of `text`.
std::optional<long double> TakeQuantity(std::string_view& text, std::span<const Unit> units) {
  TakeWhile(text, absl::ascii_isblank);
  const std::string_view digits = TakeWhile(text, [](unsigned char c) { return absl::ascii_isdigit(c) || c == '.'; });
  TakeWhile(text, absl::ascii_isblank);
  const std::string name = absl::AsciiStrToLower(std::string(TakeWhile(text, absl::ascii_isalpha)));
  TakeWhile(text, absl::ascii_isblank);
  long double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  for (const Unit& unit : units) {
    if (name == absl::AsciiStrToLower(std::string(unit.name))) return std::round(number * unit.factor);
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::uint64_t> ParseSize(std::string_view text) {
  std::string_view rest = text;
  const std::optional<long double> bytes = TakeQuantity(rest, kSizeUnits);
  if (!bytes || !rest.empty()) {
    return Error(ErrorCode::kInvalidArgument, "{} is not a size; write it as 512KB, 64MiB or 10GB", Quote(text));
  }
  if (*bytes > 1e18L) return Error(ErrorCode::kInvalidArgument, "{} is over the largest size, 1000000TB", Quote(text));
  return static_cast<std::uint64_t>(*bytes);
}

std::string FormatSize(std::uint64_t bytes) {
  for (const Unit& unit : kSizeUnits) {
    if (bytes >= unit.factor && bytes % unit.factor == 0 && bytes / unit.factor < 1024) {
      return fmt::format("{} {}", bytes / unit.factor, unit.name);
    }
  }
  return FormatMeasuredSize(bytes);
}

std::string FormatMeasuredSize(std::uint64_t bytes) {
  for (const Unit& unit : kSizeUnits) {
    // What would round to 1000.0 of the next unit down is 1.0 of this one.
    if (bytes >= unit.factor - unit.factor / 20'000 && unit.factor % 1000 == 0) {
      return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit.factor), unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  if (text == "0") return Duration(0);
  std::string_view rest = text;
  long double total = 0;
  do {
    const std::optional<long double> part = TakeQuantity(rest, kDurationUnits);
    if (!part) {
      return Error(ErrorCode::kInvalidArgument, "{} is not a duration; write it as 500ms, 2s, 10m, 12h or 7d",
                   Quote(text));
    }
    total += *part;
  } while (!rest.empty());
  if (total > kDurationMax.count()) {
    return Error(ErrorCode::kInvalidArgument, "{} is over the longest duration, {}", Quote(text),
                 FormatDuration(kDurationMax));
  }
  return Duration(static_cast<std::int64_t>(total));
}

std::string FormatDuration(Duration duration) {
  for (const Unit& unit : kDurationUnits) {
    const auto factor = static_cast<std::int64_t>(unit.factor);
    if (duration.count() != 0 && duration.count() % factor == 0) {
      return fmt::format("{}{}", duration.count() / factor, unit.name);
    }
  }
  return "0s";
}

absl::StatusOr<Timestamp> ParseTime(std::string_view text) {
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, std::string(text), &time, nullptr) && time >= absl::UnixEpoch() &&
        time < absl::UnixEpoch() + absl::Hours(24 * 366 * 8000)) {
      return FromMicroseconds(absl::ToUnixMicros(time));
    }
  }
  return Error(ErrorCode::kInvalidArgument,
               "{} is not a time; write it with its zone, as 2026-01-31T09:30:00Z, or as a date from 1970 on",
               Quote(text));
}

std::string FormatTime(Timestamp time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

}  // namespace braid
