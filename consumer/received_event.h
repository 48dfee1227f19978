#pragma once

#include "braid/consumer.h"
#include "protocol/record_batch.h"
#include "protocol/row_properties.h"

namespace braid::sdk {

// `table` is whether the record's hub is one.
[[gnu::always_inline]] inline void AppendReceivedEvent(std::vector<ReceivedEvent>& events, PartitionId partition,
                                                       std::uint32_t grant, Sequence sequence, Timestamp enqueued,
                                                       const Record& record, bool table) {
  // Naming every field spares the compiler from clearing the event first.
  ReceivedEvent& event =
      events.emplace_back(partition, grant, sequence, enqueued, record.key, record.body.value_or(std::string_view()),
                          record.encoded_properties, std::nullopt, table, false);
  if (!table) return;
  event.deleted = !record.body;
  event.sort_key = FindProperty(record.encoded_properties, kSortKeyProperty);
}

}  // namespace braid::sdk
