#include "protocol/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

namespace braid {
namespace {

constexpr std::size_t kQuotedBytesMax = 260;

// The size of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t CharacterSize(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned char lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t size = 2 + static_cast<std::size_t>(lead >= 0xE0) + static_cast<std::size_t>(lead >= 0xF0);
  if (text.size() < size) return 0;
  for (std::size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool not_a_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || not_a_character ? 0 : size;
}

bool IsControl(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  return lead < 0x20 || lead == 0x7F || (lead == 0xC2 && static_cast<unsigned char>(character[1]) < 0xA0);
}

// Levenshtein's distance.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (std::uint64_t word = 0; text.size() >= sizeof word) {
      std::memcpy(&word, text.data(), sizeof word);
      if ((word & 0x8080808080808080) == 0) {
        text.remove_prefix(sizeof word);
        continue;
      }
    }
    const std::size_t size = CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t size = CharacterSize(text);
    if (size != 0 && !IsControl(text.substr(0, size))) {
      out += text.substr(0, size);
      text.remove_prefix(size);
      continue;
    }
    const std::size_t named = std::string_view("\n\t\r").find(text[0]);
    out += named == std::string_view::npos ? fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]))
                                           : fmt::format("\\{}", "ntr"[named]);
    text.remove_prefix(1);
  }
  return out;
}

std::string Quote(std::string_view text) {
  return fmt::format("'{}{}'", Printable(text.substr(0, kQuotedBytesMax)), text.size() > kQuotedBytesMax ? "..." : "");
}

std::optional<std::string_view> NearestSpelling(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() > kQuotedBytesMax) return std::nullopt;
  std::optional<std::string_view> nearest;
  const auto lower = [](std::string_view text) { return absl::AsciiStrToLower(std::string(text)); };
  const std::string lower_word = lower(word);
  // The distance ignoring case, and then, to break ties, the distance with it.
  std::pair<std::size_t, std::size_t> best{std::min(word.size(), std::max<std::size_t>(3, word.size() * 2 / 5 + 1)), 0};
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > word.size() + best.first) continue;
    const std::size_t caseless = EditDistance(lower_word, lower(candidate));
    if (caseless > best.first) continue;
    if (const std::pair distance{caseless, EditDistance(word, candidate)}; distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view word, std::span<const std::string_view> candidates) {
  const std::optional<std::string_view> nearest = NearestSpelling(word, candidates);
  return nearest ? fmt::format("; did you mean {}?", Quote(*nearest)) : "";
}

}  // namespace braid
