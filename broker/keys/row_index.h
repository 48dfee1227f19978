// A table partition's rows, stored whole, and the size of each key.
#pragma once

#include <vector>

#include "broker/keys/partition_index.h"

namespace braid {

struct StoredRow {
  Sequence sequence = 0;
  Timestamp enqueued;
  std::uint32_t bytes = 0;  // As RowChange's.
  std::string_view record;
};

// Cuts `text` at each of `ends`.
std::vector<std::string_view> CutAt(std::string_view text, std::span<const std::size_t> ends);

class RowIndex final : public PartitionIndex {
 public:
  RowIndex(KeyDatabase& database, PartitionName place, const KeySchema& schema)
      : database_(database), place_(place), sorted_(schema.sorted()), sort_key_type_(schema.sort_key_type) {}

  absl::Status Add(std::span<const OpenedBatch> batches, const IndexingRules& rules, IndexProgress& progress,
                   rocksdb::WriteBatch& writes) override;
  absl::StatusOr<std::uint64_t> BytesOf(std::string_view key, const LogBounds& bounds) override;
  absl::Status VisitSizes(HashRange hashes, const LogBounds& bounds, SizeVisitor visit) override;

  absl::StatusOr<Tally> SizeOf(std::string_view key);
  // `sort_key` is canonical, and empty if the table has none.
  std::string RowName(std::string_view key, std::string_view sort_key) const;
  // The row points into `value`.
  absl::StatusOr<std::optional<StoredRow>> FindRow(std::string_view name, std::string& value);
  absl::StatusOr<StoredRow> DecodeRow(std::string_view name, std::string_view value);

 private:
  struct Change {
    std::uint64_t hash = 0;
    std::string_view key;
    std::string_view name;
    StoredRow row;  // With 0 bytes for a delete.
  };

  // In the store's order, and only the last to each row. Their names are in `names`.
  std::vector<Change> CollectChanges(std::span<const OpenedBatch> batches, std::string& names) const;
  absl::Status UpdateTallies(std::span<const Change> changes, const IndexingRules& rules, IndexProgress& progress,
                             rocksdb::WriteBatch& writes);
  // Of a key, from its tally or from its only row. A tally also has the highest suffix that its rows have had.
  absl::StatusOr<Tally> DecodeSize(std::string_view name, std::optional<std::string_view> value,
                                   std::string_view* highest = nullptr);
  EntryKind size_kind() const { return sorted_ ? EntryKind::kRowTally : EntryKind::kRow; }

  KeyDatabase& database_;
  const PartitionName place_;
  const bool sorted_;
  const SortKeyType sort_key_type_;
};

}  // namespace braid
