// Reading AMQP values in place. Nothing here allocates, so a size that lies costs nothing.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "broker/message/codes.h"

namespace braid::amqp {

inline constexpr int kNestingMax = 64;

// A view of one encoded value; by default, null. An accessor gives nothing if the value is of another type.
class Value {
 public:
  // Takes the value at the front of `bytes`, if all of it is there. It does not look inside: see CheckValues().
  static std::optional<Value> Take(std::string_view& bytes);

  // The rest are of what a descriptor, if there is one, describes.
  Descriptor descriptor() const { return descriptor_; }
  std::string_view encoded() const { return encoded_; }
  std::string_view undescribed() const { return undescribed_; }
  Format format() const { return static_cast<Format>(undescribed_[0]); }
  // After the format and any size.
  std::string_view content() const { return content_; }

  bool is_null() const { return format() == Format::kNull; }
  bool is_string() const { return format() == Format::kString8 || format() == Format::kString32; }
  bool is_symbol() const { return format() == Format::kSymbol8 || format() == Format::kSymbol32; }
  bool is_binary() const { return format() == Format::kBinary8 || format() == Format::kBinary32; }
  bool is_map() const { return format() == Format::kMap8 || format() == Format::kMap32; }
  bool is_list() const {
    return format() == Format::kList0 || format() == Format::kList8 || format() == Format::kList32;
  }

  std::optional<bool> Boolean() const;
  std::optional<std::uint64_t> Unsigned() const;
  std::optional<std::uint32_t> Uint() const;
  // Of any integer that fits.
  std::optional<std::int64_t> Signed() const;
  // Of a string, a symbol or a binary, since clients are loose about which they send.
  std::optional<std::string_view> Bytes() const;
  // The encoded items of a list, or the keys and values of a map in turn. Empty for anything else.
  std::string_view Items() const;

  // Of a list, with null for those that it leaves out.
  template <std::size_t kCount>
  std::array<Value, kCount> Fields() const {
    std::array<Value, kCount> fields;
    std::string_view rest = is_list() ? Items() : "";
    for (std::size_t i = 0; i < kCount && !rest.empty(); ++i) fields[i] = Take(rest).value_or(Value());
    return fields;
  }
  // Of a map: calls `each(key, value)`.
  template <typename Each>
  void ForEachEntry(Each each) const {
    for (std::string_view rest = is_map() ? Items() : ""; const std::optional<Value> key = Take(rest);) {
      each(*key, Take(rest).value_or(Value()));
    }
  }
  // Of a map. Null if it has no such key.
  Value Find(std::string_view key) const;
  // Whether it is this symbol, or an array or list that has it.
  bool HasSymbol(std::string_view symbol) const;

 private:
  static constexpr std::string_view kEncodedNull = "\x40";

  Descriptor descriptor_ = Descriptor::kNone;
  std::string_view encoded_ = kEncodedNull;
  std::string_view undescribed_ = kEncodedNull;
  std::string_view content_;
};

// kMalformed unless `bytes` are whole values of known types, with true sizes and counts, strings in UTF-8, and no more
// than kNestingMax levels. What passes can be given to any client.
absl::Status CheckValues(std::string_view bytes);

}  // namespace braid::amqp
