// A table in SQLite, which decides for itself what a braid table should answer.
#pragma once

#include <sqlite3.h>

#include <map>
#include <variant>

#include "tests/keys/key_rig.h"

namespace braid::testing {

// Each refused event's index and code.
using Refusals = std::vector<std::pair<std::uint32_t, ErrorCode>>;

class TableTwin {
 public:
  explicit TableTwin(const HubSettings& settings);

  // Stores the batch, whole, or gives its refusals. Its events have their keys and sort keys, in any spelling.
  Refusals Apply(PartitionId partition, const std::vector<KeyedEvent>& events);
  // Sequences and bodies.
  std::vector<std::pair<Sequence, std::string>> Select(const KeyQuery& query);
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> BytesAndRowsByKey();
  Sequence next(PartitionId partition) { return next_[partition]; }

  std::uint64_t limit;

 private:
  using Value = std::variant<std::int64_t, double, std::string>;
  using Row = std::vector<std::string>;

  std::vector<Row> Run(const std::string& sql, const std::vector<Value>& values = {});
  Value SortValue(const std::string& text) const;
  ErrorCode ApplyEvent(const KeyedEvent& event, Sequence sequence, Sequence batch_first);

  const bool numbers_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  std::map<PartitionId, Sequence> next_;
};

}  // namespace braid::testing
