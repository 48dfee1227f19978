#include "broker/message/message.h"

#include "protocol/error.h"

namespace braid::amqp {
namespace {

Value* PlaceOfSection(Message& message, Descriptor section) {
  switch (section) {
    case Descriptor::kHeader:
      return &message.header;
    case Descriptor::kDeliveryAnnotations:
      return &message.delivery_annotations;
    case Descriptor::kMessageAnnotations:
      return &message.annotations;
    case Descriptor::kProperties:
      return &message.properties;
    case Descriptor::kApplicationProperties:
      return &message.application_properties;
    case Descriptor::kFooter:
      return &message.footer;
    default:
      return nullptr;
  }
}

}  // namespace

bool FitsSection(const Value& content, Descriptor kind) {
  constexpr std::size_t kHeaderFields = 5;
  constexpr std::size_t kPropertiesFields = 13;
  if (kind == Descriptor::kHeader || kind == Descriptor::kProperties) {
    std::string_view rest = content.Items();
    for (std::size_t left = kind == Descriptor::kHeader ? kHeaderFields : kPropertiesFields; left > 0; --left)
      Value::Take(rest);
    return content.is_list() && rest.empty();
  }
  bool fits = content.is_map();
  content.ForEachEntry([&](const Value& key, const Value& /*value*/) { fits = fits && (key.Bytes() || key.Signed()); });
  return fits;
}

absl::StatusOr<Message> Message::Read(std::string_view bytes) {
  BRAID_RETURN_IF_ERROR(CheckValues(bytes));
  Message message;
  while (const std::optional<Value> section = Value::Take(bytes)) {
    const Descriptor kind = section->descriptor();
    const std::string_view encoded = section->encoded();
    if (Value* place = PlaceOfSection(message, kind)) {
      if (!section->is_null() && !FitsSection(*section, kind)) {
        return Error(ErrorCode::kMalformed, "section {:#x} of a message is not of the form that AMQP gives it",
                     static_cast<int>(kind));
      }
      *place = *section;
    } else if (kind < Descriptor::kData || kind > Descriptor::kValue) {
      return Error(ErrorCode::kMalformed, "a message has a section of no known kind");
    } else if (message.body.empty() || message.body.end() == encoded.begin()) {
      message.body = {message.body.empty() ? encoded.begin() : message.body.begin(), encoded.end()};
    } else {
      return Error(ErrorCode::kMalformed, "a message has another section in the middle of its body");
    }
  }
  return message;
}

}  // namespace braid::amqp
