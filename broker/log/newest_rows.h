// Which records compaction keeps. A row is a record key and, on a table, a sort key. It is known here by a 128-bit
// hash of the two.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <utility>

#include "protocol/record_batch.h"

namespace braid {

class NewestRows {
 public:
  NewestRows(std::size_t rows_max, bool table);

  // In order of sequence. False, with nothing noted, for a new row when there is no more room.
  bool Note(const Record& record, Sequence sequence);

  // Unless a later record of its row was noted. With `drop_deletes`, a noted delete goes too; one that was not noted
  // stays, since nothing has then removed the records before it. A record without a key is no row, and always stays.
  bool Keeps(const Record& record, Sequence sequence, bool drop_deletes);

 private:
  using RowHash = std::pair<std::uint64_t, std::uint64_t>;

  RowHash HashOf(const Record& record);

  const std::size_t rows_max_;
  const bool table_;
  const std::uint64_t seed_;  // Random, so that no writer can choose keys that collide.
  std::string hashed_;
  absl::flat_hash_map<RowHash, Sequence> newest_;
};

}  // namespace braid
