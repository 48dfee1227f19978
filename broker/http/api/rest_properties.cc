#include "broker/http/api/rest_properties.h"

#include <bit>

#include "protocol/bytes.h"
#include "protocol/row_properties.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr char kStoredExtrasFormat = 1;
// AMQP's codes for its types.
constexpr char kAmqpNull = '\x40';
constexpr char kAmqpTrue = '\x41';
constexpr char kAmqpFalse = '\x42';
constexpr char kAmqpUshort = '\x60';
constexpr char kAmqpLong = '\x81';
constexpr char kAmqpDouble = '\x82';
constexpr char kAmqpTimestamp = '\x83';
constexpr char kAmqpString = '\xB1';
constexpr char kAmqpSymbol = '\xB3';
constexpr char kAmqpList = '\xD0';
constexpr char kAmqpMap = '\xD1';

template <typename... Numbers>
std::string AmqpFixed(char code, Numbers... numbers) {
  std::string bytes((1 + ... + sizeof numbers), code);
  [[maybe_unused]] char* next = bytes.data() + 1;
  ((StoreBigEndian(next, numbers), next += sizeof numbers), ...);
  return bytes;
}

std::string AmqpCompound(char code, const std::string& items, std::size_t count) {
  return AmqpFixed(code, static_cast<std::uint32_t>(items.size() + 4), static_cast<std::uint32_t>(count)) + items;
}

std::string AmqpText(const RestEvent::Field& field, char code = kAmqpString) {
  if (!field) return AmqpFixed(kAmqpNull);
  const std::string text = IsUtf8(*field) ? *field : Printable(*field);
  return AmqpFixed(code, static_cast<std::uint32_t>(text.size())) + text;
}

std::string AmqpScalar(const RestProperty::Typed& typed) {
  if (const auto* truth = std::get_if<bool>(&typed)) return AmqpFixed(*truth ? kAmqpTrue : kAmqpFalse);
  if (const auto* whole = std::get_if<std::int64_t>(&typed)) return AmqpFixed(kAmqpLong, *whole);
  if (const auto* real = std::get_if<double>(&typed))
    return AmqpFixed(kAmqpDouble, std::bit_cast<std::uint64_t>(*real));
  if (const auto* time = std::get_if<Timestamp>(&typed)) {
    return AmqpFixed(kAmqpTimestamp, std::int64_t{std::chrono::floor<Duration>(time->time_since_epoch()).count()});
  }
  return AmqpFixed(kAmqpNull);
}

// Null if it would say nothing.
std::string AmqpPropertiesSection(const RestEvent& event) {
  constexpr std::size_t kFields = 13;
  const std::string fields = AmqpText(event.message_id) + kAmqpNull + AmqpText(event.to) + AmqpText(event.label) +
                             AmqpText(event.reply_to) + AmqpText(event.correlation_id) +
                             AmqpText(event.content_type, kAmqpSymbol) + AmqpText(event.content_encoding, kAmqpSymbol) +
                             kAmqpNull + kAmqpNull + AmqpText(event.session_id) + kAmqpNull +
                             AmqpText(event.reply_to_session_id);
  return fields.size() == kFields ? AmqpFixed(kAmqpNull) : AmqpCompound(kAmqpList, fields, kFields);
}

}  // namespace

std::vector<Property> StoredPropertiesOf(const RestEvent& event) {
  std::vector<Property> stored;
  std::string typed;
  std::size_t typed_count = 0;
  for (const RestProperty& property : event.properties) {
    if (!std::holds_alternative<RestProperty::Text>(property.typed)) {
      typed += AmqpFixed(kAmqpUshort, static_cast<std::uint16_t>(stored.size())) + AmqpScalar(property.typed);
      typed_count += 2;
    }
    stored.push_back(property.plain);
  }
  const std::string section = AmqpPropertiesSection(event);
  if (typed.empty() && section.front() == kAmqpNull) return stored;
  const std::string types = typed.empty() ? AmqpFixed(kAmqpNull) : AmqpCompound(kAmqpMap, typed, typed_count);
  stored.push_back(
      {std::string(kAmqpProperty), kStoredExtrasFormat + AmqpCompound(kAmqpList, kAmqpNull + types + section, 3)});
  return stored;
}

}  // namespace braid
