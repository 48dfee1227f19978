// The node's one RocksDB. Its own log is off: after a crash it is as it was at some flush, and the indexers go on from
// the positions that they wrote with their entries.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>

#include "broker/keys/key_layout.h"
#include "broker/keys/key_options.h"
#include "broker/log/partition_log.h"

namespace rocksdb {
class DB;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace braid {

enum class ScanOrder : std::uint8_t {
  kAscending,
  kDescending,
  kBulk,  // Ascending, and too long to be worth caching.
};

// Safe to call from any thread. Every failure is kUnavailable, since the log can make the store again, and stays in
// health() until Reopen().
class KeyDatabase {
 public:
  // Of a partition's log, or zeros if it is not known. Compactions drop the postings that these rule out.
  using BoundsOf = std::function<LogBounds(PartitionName)>;
  using Lease = std::shared_lock<std::shared_mutex>;
  // Given an entry's name and value. Returns whether to go on.
  using Visitor = absl::FunctionRef<absl::StatusOr<bool>(std::string_view, std::string_view)>;

  KeyDatabase(const KeyOptions& options, BoundsOf bounds_of);
  ~KeyDatabase();

  // Opens it as it was last flushed, or empty if it is damaged, and runs `reload` before anything else can use it.
  absl::Status Reopen(absl::FunctionRef<absl::Status()> reload);
  // Ends long scans and compactions, and refuses new leases.
  void Interrupt() { interrupted_ = true; }
  // Without a flush.
  void Close();

  absl::Status health() const;
  bool healthy() const { return healthy_; }
  // Whether the failure is a disk that is still too full to open it again. Until then, it can be read.
  bool AwaitsSpace() const;

  // Needed for the calls below, and not to be taken twice.
  absl::StatusOr<Lease> Use();

  // False if there is no such entry.
  absl::StatusOr<bool> Get(std::string_view name, std::string& value);
  // Visits each of `names` in turn, by its index, for as long as `visit` says to go on.
  absl::Status GetMany(std::span<const std::string_view> names,
                       absl::FunctionRef<absl::StatusOr<bool>(std::size_t, std::optional<std::string_view>)> visit);
  // Sees the entries as they were at one moment.
  absl::Status Scan(const EntryRange& range, ScanOrder order, Visitor visit);

  // Whole or not at all.
  absl::Status Write(rocksdb::WriteBatch& writes);
  absl::Status Erase(const EntryRange& range);
  // Makes everything that was written before durable.
  absl::Status Flush();
  // Frees the space of the range's erased and expired entries.
  absl::Status Compact(const EntryRange& range);
  std::uint64_t BytesOnDisk(const EntryRange& range);

  // For an entry whose value makes no sense.
  absl::Status Undecodable(std::string_view name);

 private:
  rocksdb::Status OpenFiles(bool wipe);
  absl::Status Check(const rocksdb::Status& status);

  const KeyOptions& options_;
  const BoundsOf bounds_of_;

  std::shared_mutex use_mutex_;
  std::unique_ptr<rocksdb::DB> database_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> healthy_ = true;

  mutable std::mutex mutex_;
  absl::Status failure_;
  int failures_ = 0;  // Since it was last made afresh.
  bool damaged_ = false;
  bool out_of_space_ = false;
};

}  // namespace braid
