#include "protocol/position_text.h"

#include <absl/strings/numbers.h>

#include <array>

#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid {

absl::StatusOr<Position> ParsePosition(std::string_view text) {
  if (text == "earliest") return Position::Earliest();
  if (text == "latest") return Position::Latest();
  if (Sequence sequence = 0; absl::SimpleAtoi(std::string(text), &sequence) && sequence >= 0) {
    return Position::AtSequence(sequence);
  }
  if (const absl::StatusOr<Timestamp> time = ParseTime(text); time.ok()) return Position::AtTime(*time);
  constexpr std::array<std::string_view, 2> kWords{"earliest", "latest"};
  return Error(ErrorCode::kInvalidArgument,
               "{} is not earliest, latest, a sequence number, or a time with its zone such as 2026-01-31T09:30:00Z{}",
               Quote(text), DidYouMean(text, kWords));
}

absl::StatusOr<Timestamp> ParseUntil(std::string_view text) {
  BRAID_ASSIGN_OR_RETURN(const Timestamp time, ParseTime(text));
  if (text.find(':') != std::string_view::npos) return time;
  return time + std::chrono::days(1) - std::chrono::microseconds(1);
}

}  // namespace braid
