#pragma once

#include <algorithm>

#include "protocol/stored_batch.h"

namespace braid {

// How many events a read from `from` gave, by the headers of its stored batches.
inline std::int64_t EventsRead(std::string_view batches, Sequence from) {
  std::int64_t events = 0;
  while (const std::optional<StoredBatch> batch = StoredBatch::Take(batches)) {
    events += std::min<std::int64_t>(batch->header().count(), batch->header().next() - from);
  }
  return events;
}

}  // namespace braid
