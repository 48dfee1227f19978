#include "scripts/load_test/table_probe.h"

#include <random>

#include "protocol/error.h"

namespace braid::probe {
namespace {

constexpr std::size_t kRowBytes = 200;
constexpr std::size_t kRowsInABatch = 1000;
constexpr std::size_t kRowsOfAKey = 10;
constexpr std::size_t kWritesToAnOverwrite = 4;
constexpr std::size_t kWritesToABatchedRead = 8;
constexpr std::size_t kWritesToASingleRead = 200;

// Made before any clock starts.
class RowWork {
 public:
  explicit RowWork(std::size_t writes) : keys_((writes - (writes / kWritesToAnOverwrite)) / kRowsOfAKey + 1) {
    writes_.reserve(writes);
    for (std::size_t write = 0; write < writes; ++write) {
      const bool overwrites = (write + 1) % kWritesToAnOverwrite == 0;
      const std::size_t row = overwrites ? random_() % last_writes_.size() : last_writes_.size();
      (overwrites ? last_writes_[row] : last_writes_.emplace_back()) = write;
      writes_.push_back(MakeRow(row, write));
    }
  }

  const std::vector<ProbeRow>& writes() const { return writes_; }

  // Random rows, as they are after all the writes.
  std::vector<ProbeRow> ChooseReads(std::size_t count) {
    std::vector<ProbeRow> rows(count);
    for (ProbeRow& row : rows) row = writes_[last_writes_[random_() % last_writes_.size()]];
    return rows;
  }

 private:
  ProbeRow MakeRow(std::size_t number, std::size_t write) const {
    ProbeRow row{KeyNumbered(number % keys_), fmt::format("2024-01-{:02}", (number / keys_) + 1)};
    row.body.reserve(kRowBytes);
    row.body += fmt::format(R"({{"key":"{}","sort":"{}","version":{},"note":")", row.key, row.sort_key, write);
    AppendFiller(row.body, kRowBytes - row.body.size() - 2, write);
    row.body += "\"}";
    return row;
  }

  std::size_t keys_;
  std::mt19937_64 random_;  // Seeded alike for every store.
  std::vector<ProbeRow> writes_;
  std::vector<std::size_t> last_writes_;  // By row.
};

absl::Status InBatches(RowStore& store, absl::Status (RowStore::*work)(std::span<const ProbeRow>),
                       std::span<const ProbeRow> rows) {
  for (std::size_t start = 0; start < rows.size(); start += kRowsInABatch) {
    BRAID_RETURN_IF_ERROR((store.*work)(rows.subspan(start, std::min(kRowsInABatch, rows.size() - start))));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBody(const ProbeRow& row, std::string_view found) {
  if (found == row.body) return absl::OkStatus();
  return Error(ErrorCode::kDamaged, "the row {} {} is not as it was last written", row.key, row.sort_key);
}

absl::StatusOr<RowFigures> MeasureRows(RowStore& store, std::size_t writes) {
  RowWork work(writes);
  const std::vector<ProbeRow> batched = work.ChooseReads((writes / kWritesToABatchedRead) + 1);
  const std::vector<ProbeRow> single = work.ChooseReads((writes / kWritesToASingleRead) + 1);
  const auto write = [&] {
    BRAID_RETURN_IF_ERROR(InBatches(store, &RowStore::Write, work.writes()));
    return store.FinishWrites();
  };
  BRAID_ASSIGN_OR_RETURN(const double writing, SecondsFor(write));
  BRAID_ASSIGN_OR_RETURN(const double reading,
                         SecondsFor([&] { return InBatches(store, &RowStore::CheckMany, batched); }));
  BRAID_ASSIGN_OR_RETURN(const double one_read,
                         MedianSecondsFor(single.size(), [&](std::size_t i) { return store.CheckOne(single[i]); }));
  return RowFigures{static_cast<double>(writes) / writing, static_cast<double>(batched.size()) / reading, one_read};
}

}  // namespace braid::probe
