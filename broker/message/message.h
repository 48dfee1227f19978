// The sections of an AMQP message, read in place.
#pragma once

#include <absl/status/statusor.h>

#include "broker/message/value.h"

namespace braid::amqp {

// Whether `content` can be a section of that kind, other than the body. Some SDKs cannot read past one that is not.
bool FitsSection(const Value& content, Descriptor kind);

// A section that it lacks is null.
struct Message {
  // kMalformed.
  static absl::StatusOr<Message> Read(std::string_view bytes);

  Value header;
  Value delivery_annotations;
  Value annotations;
  Value properties;
  Value application_properties;
  std::string_view body;  // Its sections, which lie together.
  Value footer;
};

}  // namespace braid::amqp
