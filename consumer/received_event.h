#pragma once

#include "braid/consumer.h"
#include "protocol/record_batch.h"
#include "protocol/row_properties.h"

namespace braid::sdk {

// Fills in what the record says. `table` is whether its hub is one.
inline void ReadRecordInto(ReceivedEvent& event, const Record& record, bool table) {
  event.key = record.key;
  event.body = record.body.value_or(std::string_view());
  event.encoded_properties = record.encoded_properties;
  if (!table) return;
  event.from_table = true;
  event.deleted = !record.body;
  event.sort_key = FindProperty(record.encoded_properties, kSortKeyProperty);
}

}  // namespace braid::sdk
