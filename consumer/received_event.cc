#include "consumer/received_event.h"

namespace braid {

std::vector<Property> ReceivedEvent::properties() const {
  std::vector<Property> properties = DecodeProperties(encoded_properties);
  if (sort_key) std::erase_if(properties, [](const Property& property) { return property.name == kSortKeyProperty; });
  return properties;
}

}  // namespace braid
