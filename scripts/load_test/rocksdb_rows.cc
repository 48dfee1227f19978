// Rows in bare RocksDB, in this process, set up as well as its memory allows.
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <future>
#include <thread>

#include "protocol/error.h"
#include "scripts/load_test/table_probe.h"

namespace braid::probe {
namespace {

absl::Status FromRocksDb(const rocksdb::Status& status) {
  return status.ok() ? absl::OkStatus() : Error(ErrorCode::kUnavailable, "RocksDB: {}", status.ToString());
}

// Keys have one length, so nothing need part the two.
void AssignRowName(std::string& name, const ProbeRow& row) { name.assign(row.key).append(row.sort_key); }

class RocksDbRows final : public RowStore {
 public:
  explicit RocksDbRows(rocksdb::DB* database) : database_(database) {}

  absl::Status Write(std::span<const ProbeRow> rows) override {
    batch_.Clear();
    for (const ProbeRow& row : rows) {
      AssignRowName(name_, row);
      BRAID_RETURN_IF_ERROR(FromRocksDb(batch_.Put(name_, row.body)));
    }
    rocksdb::WriteOptions options;
    options.sync = true;
    return FromRocksDb(database_->Write(options, &batch_));
  }

  // The broker shares a call among its threads, so this does too.
  absl::Status CheckMany(std::span<const ProbeRow> rows) override {
    const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 2U, 4U);
    std::vector<std::future<absl::Status>> others;
    for (const std::size_t share = rows.size() / threads; others.size() + 1 < threads; rows = rows.subspan(share)) {
      others.push_back(std::async(std::launch::async, &RocksDbRows::CheckSome, this, rows.first(share)));
    }
    absl::Status status = CheckSome(rows);
    for (std::future<absl::Status>& other : others) status.Update(other.get());
    return status;
  }

  absl::Status CheckSome(std::span<const ProbeRow> rows) const {
    std::vector<std::string> names(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) AssignRowName(names[i], rows[i]);
    const std::vector<rocksdb::Slice> slices(names.begin(), names.end());
    std::vector<rocksdb::PinnableSlice> values(rows.size());
    std::vector<rocksdb::Status> statuses(rows.size());
    database_->MultiGet({}, database_->DefaultColumnFamily(), rows.size(), slices.data(), values.data(),
                        statuses.data());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      BRAID_RETURN_IF_ERROR(FromRocksDb(statuses[i]));
      BRAID_RETURN_IF_ERROR(CheckBody(rows[i], values[i].ToStringView()));
    }
    return absl::OkStatus();
  }

  absl::Status CheckOne(const ProbeRow& row) override {
    AssignRowName(name_, row);
    rocksdb::PinnableSlice value;
    BRAID_RETURN_IF_ERROR(FromRocksDb(database_->Get({}, database_->DefaultColumnFamily(), name_, &value)));
    return CheckBody(row, value.ToStringView());
  }

 private:
  std::unique_ptr<rocksdb::DB> database_;
  rocksdb::WriteBatch batch_;
  std::string name_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowStore>> OpenRocksDbRows(const std::string& directory, std::size_t memory_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(memory_bytes / 2);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = memory_bytes / 2 / options.max_write_buffer_number;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.level_compaction_dynamic_level_bytes = true;
  options.compression = rocksdb::kNoCompression;
  options.recycle_log_file_num = 2;  // A sync of a file that has its size already is quicker.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;  // The others turn recycling off.
  rocksdb::DB* database = nullptr;
  BRAID_RETURN_IF_ERROR(FromRocksDb(rocksdb::DB::Open(options, directory, &database)));
  return std::make_unique<RocksDbRows>(database);
}

}  // namespace braid::probe
