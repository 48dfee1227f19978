#pragma once

#include "protocol/bytes.h"
#include "protocol/record_batch.h"

namespace braid {

struct PageLoad {
  std::size_t events = 0;
  std::size_t bytes = 0;  // Of their records.
};

// What DecodePage() would find in a page that PageBuilder made, without allocating.
inline PageLoad LoadOfPage(std::string_view page) {
  ByteReader reader(page);
  reader.Bytes(2 * sizeof(std::uint32_t));  // The charge, and how many were examined.
  reader.Bytes(reader.Read<std::uint16_t>() * sizeof(PartitionId));
  reader.Sized();  // The token.
  PageLoad load;
  for (Record record; reader.ok() && !reader.finished(); ++load.events) {
    reader.Bytes(sizeof(PartitionId) + sizeof(Sequence) + sizeof(Timestamp));
    if (!RecordReader(reader.rest()).Next(record)) break;
    load.bytes += reader.Bytes(record.encoded.size()).size();
  }
  return load;
}

}  // namespace braid
