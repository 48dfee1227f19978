// The same writes and reads, in the same order and batches, on a table or on bare RocksDB.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "scripts/load_test/probe_support.h"

namespace braid::probe {

struct ProbeRow {
  std::string key;
  std::string sort_key;
  std::string body;  // JSON, with those two as /key and /sort.
};

class RowStore {
 public:
  virtual ~RowStore() = default;

  // Returns once the rows would survive a power cut.
  virtual absl::Status Write(std::span<const ProbeRow> rows) = 0;
  // Returns once reads have no work left over from the writes to wait for.
  virtual absl::Status FinishWrites() { return absl::OkStatus(); }
  // These fail unless the store has each row with that body.
  virtual absl::Status CheckMany(std::span<const ProbeRow> rows) = 0;
  virtual absl::Status CheckOne(const ProbeRow& row) = 0;
};

absl::Status CheckBody(const ProbeRow& row, std::string_view found);

absl::StatusOr<std::unique_ptr<RowStore>> OpenTableRows(const ProbedHub& table);
absl::StatusOr<std::unique_ptr<RowStore>> OpenRocksDbRows(const std::string& directory, std::size_t memory_bytes);

struct RowFigures {
  double upserts_per_second = 0;
  double batched_reads_per_second = 0;
  double one_read_seconds = 0;  // The median.
};

absl::StatusOr<RowFigures> MeasureRows(RowStore& store, std::size_t writes);

}  // namespace braid::probe
