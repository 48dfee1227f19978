// YAML as a plain tree that remembers its lines. The only part of braid that knows yaml-cpp.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/units.h"

namespace braid {

// Aliases count as what they stand for.
inline constexpr std::size_t kYamlDepthMax = 16;
inline constexpr std::size_t kYamlValuesMax = 500'000;
inline constexpr std::size_t kYamlTextBytesMax = 64 * kMiB;

struct YamlNode {
  enum class Kind : std::uint8_t { kEmpty, kText, kList, kMap };

  Kind kind = Kind::kEmpty;
  int line = 1;     // Within a map, the line of the key.
  std::string key;  // Within a map, where no two are alike.
  std::string text;
  std::vector<YamlNode> children;
};

struct YamlDocument {
  std::string file;
  YamlNode root;

  // "braid.yaml:12"
  std::string Place(int line) const;
  absl::Status FaultAt(const YamlNode& node, std::string_view message) const;
  // A fault unless `node` is a single value. `name` is what the message calls it.
  absl::Status ExpectText(const YamlNode& node, std::string_view name) const;
  // Of the list under a top-level `key`, which may be missing. `example` is one item, for the message.
  absl::StatusOr<std::span<const YamlNode>> ItemsOf(std::string_view key, std::string_view example) const;
};

// One document, with its aliases and merge keys (<<) resolved. `file` is for messages.
absl::StatusOr<YamlDocument> ParseYaml(std::string file, std::string_view text);

}  // namespace braid
