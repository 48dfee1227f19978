#include "broker/amqp/event_hubs/message.h"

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

absl::StatusOr<Message> Message::Read(std::string_view bytes) {
  BRAID_RETURN_IF_ERROR(CheckValues(bytes));
  Message message;
  while (const std::optional<Value> section = Value::Take(bytes)) {
    const Descriptor kind = section->descriptor();
    const std::string_view encoded = section->encoded();
    if (Value* place = PlaceOfSection(message, kind)) {
      const bool listed = kind == Descriptor::kHeader || kind == Descriptor::kProperties;
      if (!section->is_null() && !(listed ? section->is_list() : section->is_map())) {
        return Error(ErrorCode::kMalformed, "section {:#x} of a message is not a {}", static_cast<int>(kind),
                     listed ? "list" : "map");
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
