// Files of JSON or of lines, in any encoding, after a byte of options.
#include <array>
#include "tests/fuzz/reading.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzJsonInput(std::string_view input) {
  constexpr std::array kFormats{cli::InputFormat::kJson, cli::InputFormat::kJsonLines, cli::InputFormat::kLines};
  constexpr std::array kEncodings{"", "utf-8", "utf-16le", "windows-1252"};
  const unsigned how = TakeByte(input);
  return CheckReader(input, {.format = kFormats.at(how % 16 % kFormats.size()),
                             .encoding = kEncodings.at(how / 16 % kEncodings.size()),
                             .event_bytes_max = 512});
}

}  // namespace braid::fuzz
