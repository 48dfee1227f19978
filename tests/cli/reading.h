// Running a reader over text that arrives in pieces.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "cli/input/event_reader.h"
#include "tests/support/testing.h"

namespace braid::cli {

using Bodies = std::vector<std::string>;

inline constexpr std::size_t kAllAtOnce = SIZE_MAX;

class PieceSource final : public ByteSource {
 public:
  // With `stalls`, the read after the last piece fails, where a pipe would wait.
  PieceSource(std::string text, std::size_t piece_bytes, bool stalls)
      : text_(std::move(text)), piece_bytes_(piece_bytes), stalls_(stalls) {}

  absl::StatusOr<std::size_t> Read(std::span<char> into) override {
    if (stalls_ && at_ == text_.size()) return Error(ErrorCode::kTimedOut, "stalled");
    const std::size_t size = text_.copy(into.data(), std::min(into.size(), piece_bytes_), at_);
    at_ += size;
    return size;
  }

 private:
  std::string text_;
  std::size_t piece_bytes_;
  bool stalls_;
  std::size_t at_ = 0;
};

struct Reading {
  Bodies bodies;
  std::vector<InputPosition> positions;
  std::string failure;  // With its position first, if it came after opening.

  std::vector<std::uint64_t> lines() const {
    std::vector<std::uint64_t> result(positions.size());
    std::ranges::transform(positions, result.begin(), &InputPosition::line);
    return result;
  }
};

inline Reading ReadText(std::string text, const InputOptions& options, std::size_t piece_bytes = kAllAtOnce,
                        bool stalls = false) {
  auto reader = OpenEventReader(std::make_unique<PieceSource>(std::move(text), piece_bytes, stalls), options);
  if (!reader.ok()) return {.failure = MessageOf(reader.status())};
  for (Reading reading;;) {
    const auto next = (*reader)->Next();
    if (!next.ok()) reading.failure = FormatInputPosition((*reader)->position()) + ": " + MessageOf(next.status());
    const std::optional<std::string_view> body = next.value_or(std::nullopt);
    if (!body) return reading;
    reading.bodies.emplace_back(*body);
    reading.positions.push_back((*reader)->position());
  }
}

// The bodies of text that must be sound, and the same whether it comes whole or byte by byte.
inline Bodies BodiesOf(const std::string& text, const InputOptions& options) {
  const Reading whole = ReadText(text, options);
  CHECK_THAT(whole.failure, Catch::Equals(""));
  const Reading pieces = ReadText(text, options, 1);
  CHECK(pieces.bodies == whole.bodies);
  CHECK(pieces.positions == whole.positions);
  return whole.bodies;
}

template <typename Testable>
void CheckProperty(Testable property) {
  CHECK(rc::check(property));
}

// Reading from any event's position gives that event and all after it.
inline void AssertResumable(const std::string& text, InputOptions options, const Reading& all) {
  for (std::size_t i = 0; i < all.bodies.size(); ++i) {
    options.from = all.positions[i];
    RC_ASSERT(ReadText(text, options).bodies == Bodies(all.bodies.begin() + std::ptrdiff_t(i), all.bodies.end()));
  }
}

inline rc::Gen<std::string> TextOf(const std::vector<std::string>& pieces) {
  return rc::gen::map(rc::gen::scale(0.2, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))),
                      [](const std::vector<std::string>& chosen) { return fmt::to_string(fmt::join(chosen, "")); });
}

inline std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit & 0xFF);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

}  // namespace braid::cli
