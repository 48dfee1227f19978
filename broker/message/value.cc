#include "broker/message/value.h"

#include <algorithm>
#include <utility>

#include "protocol/bytes.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::amqp {
namespace {

// An array of nulls has a count and no bytes, and a reader would make each one.
constexpr std::uint32_t kEmptyElementsMax = 1024;

constexpr auto kDescriptorNames = std::to_array<std::pair<std::string_view, Descriptor>>({
    {"amqp:open:list", Descriptor::kOpen},
    {"amqp:begin:list", Descriptor::kBegin},
    {"amqp:attach:list", Descriptor::kAttach},
    {"amqp:flow:list", Descriptor::kFlow},
    {"amqp:transfer:list", Descriptor::kTransfer},
    {"amqp:disposition:list", Descriptor::kDisposition},
    {"amqp:detach:list", Descriptor::kDetach},
    {"amqp:end:list", Descriptor::kEnd},
    {"amqp:close:list", Descriptor::kClose},
    {"amqp:sasl-init:list", Descriptor::kSaslInit},
    {"amqp:header:list", Descriptor::kHeader},
    {"amqp:delivery-annotations:map", Descriptor::kDeliveryAnnotations},
    {"amqp:message-annotations:map", Descriptor::kMessageAnnotations},
    {"amqp:properties:list", Descriptor::kProperties},
    {"amqp:application-properties:map", Descriptor::kApplicationProperties},
    {"amqp:data:binary", Descriptor::kData},
    {"amqp:amqp-sequence:list", Descriptor::kSequence},
    {"amqp:amqp-value:*", Descriptor::kValue},
    {"amqp:footer:map", Descriptor::kFooter},
});

// One bit for each low half of a format, by its high half.
constexpr std::array<std::uint16_t, 16> kKnownFormats{0,    0,     0,    0,    0x3F, 0x7F, 0x03, 0x1F,
                                                      0x1F, 0x110, 0x0B, 0x0B, 0x03, 0x03, 0x01, 0x01};

bool HasWideSize(Format format) { return (static_cast<unsigned>(format) & 0x10) != 0; }

std::uint32_t TakeSize(ByteReader& reader, Format format) {
  return HasWideSize(format) ? reader.Read<std::uint32_t>() : reader.Read<std::uint8_t>();
}

// What follows a format.
std::optional<std::string_view> TakeContent(std::string_view& bytes, Format format) {
  constexpr std::array<std::size_t, 6> kFixedWidths{0, 1, 2, 4, 8, 16};
  const unsigned high = static_cast<unsigned>(format) >> 4;
  if ((kKnownFormats[high] >> (static_cast<unsigned>(format) & 0xF) & 1) == 0) return std::nullopt;
  ByteReader reader(bytes);
  const std::string_view content = reader.Bytes(high < 0xA ? kFixedWidths[high - 4] : TakeSize(reader, format));
  bytes = reader.rest();
  return reader.ok() ? std::optional(content) : std::nullopt;
}

Format TakeFormat(std::string_view& bytes) {
  constexpr Format kUnknown{0xFF};
  if (bytes.empty()) return kUnknown;
  const auto format = static_cast<Format>(bytes.front());
  bytes.remove_prefix(1);
  return format;
}

Descriptor DescriptorOf(Format format, std::string_view content) {
  if (format == Format::kSmallUlong && content[0] != 0) return static_cast<Descriptor>(content[0]);
  if (format == Format::kUlong) {
    const auto code = LoadBigEndian<std::uint64_t>(content.data());
    return code != 0 && code <= UINT8_MAX ? static_cast<Descriptor>(code) : Descriptor::kOther;
  }
  const auto* named = std::ranges::find(kDescriptorNames, content, [](const auto& entry) { return entry.first; });
  return named == kDescriptorNames.end() ? Descriptor::kOther : named->second;
}

// A format, after any descriptors. Gives the first of those, and where what it describes begins.
Format TakeConstructor(std::string_view& bytes, Descriptor& descriptor, std::string_view& described) {
  described = bytes;
  Format format = TakeFormat(bytes);
  for (int depth = 0; format == Format::kDescribed && depth < kNestingMax; ++depth) {
    const Format of_descriptor = TakeFormat(bytes);
    const std::optional<std::string_view> content =
        of_descriptor < Format::kList8 ? TakeContent(bytes, of_descriptor) : std::nullopt;
    if (!content) break;
    if (depth == 0) {
      descriptor = DescriptorOf(of_descriptor, *content);
      described = bytes;
    }
    format = TakeFormat(bytes);
  }
  return format;
}

Format TakeConstructor(std::string_view& bytes) {
  Descriptor descriptor{};
  std::string_view described;
  return TakeConstructor(bytes, descriptor, described);
}

absl::Status BadValue(std::string_view problem) { return Error(ErrorCode::kMalformed, "an AMQP value {}", problem); }

absl::Status CheckNext(std::string_view& bytes, Format format, int depth, std::size_t& values_left) {
  if (values_left-- == 0) return BadValue("has a count that its size cannot hold");
  const std::optional<std::string_view> content = TakeContent(bytes, format);
  if (!content) return BadValue("is of no known type, or claims more bytes than were sent");
  if (format < Format::kList8) {
    const bool text = format == Format::kString8 || format == Format::kString32;
    return !text || IsUtf8(*content) ? absl::OkStatus() : BadValue("is a string that is not UTF-8");
  }
  if (depth == kNestingMax) return BadValue(fmt::format("is nested over {} deep", kNestingMax));
  ByteReader reader(*content);
  const std::uint32_t count = TakeSize(reader, format);
  std::string_view items = reader.rest();
  const bool array = format >= Format::kArray8;
  const bool map = format == Format::kMap8 || format == Format::kMap32;
  const Format element = array ? TakeConstructor(items) : Format::kNull;
  if (!reader.ok() || (map && count % 2 != 0)) {
    return BadValue("has a count that its size cannot hold");
  }
  for (std::uint32_t i = 0; i < count; ++i) {
    BRAID_RETURN_IF_ERROR(CheckNext(items, array ? element : TakeConstructor(items), depth + 1, values_left));
  }
  return items.empty() ? absl::OkStatus() : BadValue("has more bytes than its count needs");
}

}  // namespace

std::optional<Value> Value::Take(std::string_view& bytes) {
  Value value;
  std::string_view rest = bytes;
  const Format format = TakeConstructor(rest, value.descriptor_, value.undescribed_);
  const std::optional<std::string_view> content = TakeContent(rest, format);
  if (!content) return std::nullopt;
  value.content_ = *content;
  value.encoded_ = bytes.substr(0, bytes.size() - rest.size());
  value.undescribed_.remove_suffix(rest.size());
  bytes = rest;
  return value;
}

std::optional<bool> Value::Boolean() const {
  if (format() == Format::kBoolean) return content_[0] != 0;
  if (format() == Format::kTrue || format() == Format::kFalse) return format() == Format::kTrue;
  return std::nullopt;
}

std::optional<std::uint64_t> Value::Unsigned() const {
  switch (format()) {
    case Format::kUint0:
    case Format::kUlong0:
      return 0;
    case Format::kUbyte:
    case Format::kSmallUint:
    case Format::kSmallUlong:
      return LoadBigEndian<std::uint8_t>(content_.data());
    case Format::kUshort:
      return LoadBigEndian<std::uint16_t>(content_.data());
    case Format::kUint:
      return LoadBigEndian<std::uint32_t>(content_.data());
    case Format::kUlong:
      return LoadBigEndian<std::uint64_t>(content_.data());
    default:
      return std::nullopt;
  }
}

std::optional<std::uint32_t> Value::Uint() const {
  const std::optional<std::uint64_t> number = Unsigned();
  return number && *number <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

std::optional<std::int64_t> Value::Signed() const {
  switch (format()) {
    case Format::kByte:
    case Format::kSmallInt:
    case Format::kSmallLong:
      return LoadBigEndian<std::int8_t>(content_.data());
    case Format::kShort:
      return LoadBigEndian<std::int16_t>(content_.data());
    case Format::kInt:
      return LoadBigEndian<std::int32_t>(content_.data());
    case Format::kLong:
      return LoadBigEndian<std::int64_t>(content_.data());
    default:
      const std::optional<std::uint64_t> number = Unsigned();
      return number && *number <= INT64_MAX ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
  }
}

std::optional<std::string_view> Value::Bytes() const {
  return is_string() || is_symbol() || is_binary() ? std::optional(content_) : std::nullopt;
}

std::string_view Value::Items() const {
  if (!is_list() && !is_map()) return {};
  return content_.substr(std::min<std::size_t>(HasWideSize(format()) ? 4 : 1, content_.size()));
}

Value Value::Find(std::string_view key) const {
  Value found;
  ForEachEntry([&](const Value& each, const Value& value) {
    if (each.Bytes() == key) found = value;
  });
  return found;
}

bool Value::HasSymbol(std::string_view symbol) const {
  if (format() < Format::kArray8) {
    for (std::string_view rest = Items(); const std::optional<Value> item = Take(rest);) {
      if (item->Bytes() == symbol) return true;
    }
    return Bytes() == symbol;
  }
  ByteReader reader(content_);
  TakeSize(reader, format());
  std::string_view rest = reader.rest();
  const Format element = TakeConstructor(rest);
  if (element < Format::kBinary8) return false;
  while (const std::optional<std::string_view> item = TakeContent(rest, element)) {
    if (*item == symbol) return true;
  }
  return false;
}

absl::Status CheckValues(std::string_view bytes) {
  std::size_t values_left = bytes.size() + kEmptyElementsMax;
  while (!bytes.empty()) BRAID_RETURN_IF_ERROR(CheckNext(bytes, TakeConstructor(bytes), 0, values_left));
  return absl::OkStatus();
}

}  // namespace braid::amqp
