// Showing users' text safely in messages and terminals.
#pragma once

#include <absl/strings/string_view.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace braid {

// This Abseil has a string_view of its own, which is the one that its containers hash quickly.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view FromAbsl(absl::string_view text) { return {text.data(), text.size()}; }

bool IsUtf8(std::string_view text);

// Without the byte-order mark that some editors put before UTF-8.
inline std::string_view WithoutBom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// The text with control characters and bytes that are not UTF-8 written as \n, \t, \r or \xNN.
std::string Printable(std::string_view text);

// Printable text in single quotes, cut short when it is long.
std::string Quote(std::string_view text);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> NearestSpelling(std::string_view word, std::span<const std::string_view> candidates);

// "; did you mean 'x'?", or nothing.
std::string DidYouMean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace braid
