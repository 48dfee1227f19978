#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string_view>

namespace braid::cli {

// Finds where one JSON value ends, in text that arrives in pieces. It checks only enough to keep a value that was cut
// short from swallowing the lines after it.
class JsonScanner {
 public:
  // `text` starts with the value, and has only grown since the last call. Gives the value's size, or nothing if that
  // takes more text.
  absl::StatusOr<std::optional<std::size_t>> Scan(std::string_view text, bool text_is_all);

 private:
  // Returns whether the string's closing quote was reached.
  absl::StatusOr<bool> ScanString(std::string_view text);
  absl::Status ScanStructure(char byte);

  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool value_expected_ = true;
};

}  // namespace braid::cli
