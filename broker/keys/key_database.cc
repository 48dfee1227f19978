#include "broker/keys/key_database.h"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>

#include <array>

#include "broker/keys/postings.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

// In the place of hub 0, which is never given out. A store of any other format is made again from the log.
constexpr std::string_view kFormatEntry{"\0\0\0\0\0\0\0\0format", 14};
constexpr std::string_view kKeyStoreFormat = "2";

constexpr int kFailuresToRebuild = 3;

class ExpiryFilter final : public rocksdb::CompactionFilter {
 public:
  explicit ExpiryFilter(const KeyDatabase::BoundsOf& bounds_of) : bounds_of_(bounds_of) {}

  const char* Name() const override { return "braid.expiry"; }

  bool Filter(int /*level*/, const rocksdb::Slice& name, const rocksdb::Slice& value, std::string* /*new_value*/,
              bool* /*value_changed*/) const override {
    const std::optional<EntryName> entry = ParseEntryName(name.ToStringView());
    if (!entry || (entry->kind != EntryKind::kHistoryHead && entry->kind != EntryKind::kPostings)) return false;
    if (std::exchange(place_, entry->place) != entry->place) bounds_ = bounds_of_(place_);
    if (bounds_.first == 0 && bounds_.compacted == 0) return false;
    if (entry->kind == EntryKind::kPostings) {
      std::string_view list = value.ToStringView();
      return ByteReader(entry->suffix).Read<Sequence>() < bounds_.first || TakeFollowing(list) < bounds_.compacted;
    }
    const std::optional<HistoryHead> head = HistoryHead::Decode(value.ToStringView());
    return head && head->Gone(bounds_);
  }

 private:
  const KeyDatabase::BoundsOf& bounds_of_;
  mutable PartitionName place_;  // A filter belongs to one compaction, and so to one thread.
  mutable LogBounds bounds_;
};

class ExpiryFilters final : public rocksdb::CompactionFilterFactory {
 public:
  explicit ExpiryFilters(const KeyDatabase::BoundsOf& bounds_of) : bounds_of_(bounds_of) {}

  const char* Name() const override { return "braid.expiry"; }
  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    return std::make_unique<ExpiryFilter>(bounds_of_);
  }

 private:
  const KeyDatabase::BoundsOf& bounds_of_;
};

// What matters comes back as a status.
class SilentLogger final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options TunedOptions(const KeyOptions& keys) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(keys.cache_bytes(), /*num_shard_bits=*/2);
  // Indexes and filters are cached too, in pieces, so that memory does not grow with the number of keys.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.metadata_block_size = 64 * kKiB;  // Smaller pieces cost each lookup more than they save in a miss.
  table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kFlushedAndSimilar;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = keys.write_buffers_bytes() / options.max_write_buffer_number;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.level_compaction_dynamic_level_bytes = true;
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kNoCompression, rocksdb::kLZ4Compression};
  // A query has to step over deleted rows until they are compacted.
  options.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(/*sliding_window_size=*/16384, /*deletion_trigger=*/8192));
  options.max_background_jobs = std::max(2, static_cast<int>(keys.threads));
  options.max_open_files = keys.open_files_max;
  options.table_cache_numshardbits = 0;  // Each shard would round its share of the files up.
  options.allow_fallocate = false;
  options.avoid_flush_during_shutdown = true;
  options.max_bgerror_resume_count = 0;
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  options.info_log = std::make_shared<SilentLogger>();
  return options;
}

rocksdb::WriteOptions WithoutLog() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

// Whether an empty store would do better. A full disk or a missing permission would meet that one too.
bool IsDamage(const rocksdb::Status& status) {
  return !status.ok() && (!status.IsIOError() || status.IsPathNotFound());
}

absl::Status NotOpen() { return Error(ErrorCode::kUnavailable, "the key store is being opened or closed"); }

}  // namespace

KeyDatabase::KeyDatabase(const KeyOptions& options, BoundsOf bounds_of)
    : options_(options), bounds_of_(std::move(bounds_of)) {}

KeyDatabase::~KeyDatabase() = default;

absl::Status KeyDatabase::Reopen(absl::FunctionRef<absl::Status()> reload) {
  Interrupt();
  const std::lock_guard alone(use_mutex_);
  std::unique_lock lock(mutex_);
  const bool damaged = std::exchange(damaged_, false);
  if (damaged) failures_ = 0;
  lock.unlock();

  rocksdb::Status opened = OpenFiles(damaged);
  if (IsDamage(opened)) {
    options_.warn(fmt::format("the key store at {} is damaged ({}); rebuilding it from the log",
                              options_.directory.string(), Printable(opened.ToString())));
    opened = OpenFiles(true);
  }
  if (!opened.ok()) database_.reset();
  interrupted_ = false;
  lock.lock();
  if (opened.ok()) failure_ = absl::OkStatus();
  healthy_ = opened.ok();
  lock.unlock();
  BRAID_RETURN_IF_ERROR(Check(opened));
  absl::Status reloaded = reload();
  if (!reloaded.ok()) database_.reset();
  return reloaded;
}

rocksdb::Status KeyDatabase::OpenFiles(bool wipe) {
  database_.reset();
  std::error_code fault;
  if (wipe || !std::filesystem::exists(options_.directory / "CURRENT", fault)) {
    // Entry by entry, since the directory may be a link to another disk.
    for (const auto& entry : std::filesystem::directory_iterator(options_.directory, fault)) {
      if (entry.is_directory(fault)) continue;
      if (std::filesystem::remove(entry, fault); fault)
        return rocksdb::Status::IOError(entry.path().string(), fault.message());
    }
  }
  rocksdb::Options options = TunedOptions(options_);
  options.compaction_filter_factory = std::make_shared<ExpiryFilters>(bounds_of_);
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, options_.directory, &opened);
  database_.reset(opened);
  if (!status.ok()) return status;

  std::string format;
  status = database_->Get({}, kFormatEntry, &format);
  if (status.IsNotFound()) return database_->Put(WithoutLog(), kFormatEntry, kKeyStoreFormat);
  return !status.ok() || format == kKeyStoreFormat ? status : rocksdb::Status::NotSupported("its format is", format);
}

void KeyDatabase::Close() {
  Interrupt();
  const std::lock_guard alone(use_mutex_);
  database_.reset();
}

absl::Status KeyDatabase::Check(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  absl::Status failure = Error(ErrorCode::kUnavailable, "the key store at {} {} ({}); {}", options_.directory.string(),
                               status.IsCorruption() ? "is damaged" : "has failed", Printable(status.ToString()),
                               status.IsCorruption() ? "rebuilding it from the log" : "it will be opened again");
  std::unique_lock lock(mutex_);
  const bool first = failure_.ok();
  failure_ = failure;
  healthy_ = false;
  // A bad sector is only an I/O error, and comes back at each opening.
  if (first && !status.IsNoSpace()) ++failures_;
  damaged_ = damaged_ || status.IsCorruption() || (first && failures_ >= kFailuresToRebuild);
  out_of_space_ = status.IsNoSpace();
  lock.unlock();
  if (first) options_.warn(MessageOf(failure));
  return failure;
}

absl::Status KeyDatabase::Undecodable(std::string_view name) {
  return Check(rocksdb::Status::Corruption("an entry cannot be decoded", rocksdb::Slice(name).ToString(/*hex=*/true)));
}

absl::Status KeyDatabase::health() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

bool KeyDatabase::AwaitsSpace() const {
  std::error_code fault;
  const std::filesystem::space_info space = std::filesystem::space(options_.directory, fault);
  const std::lock_guard lock(mutex_);
  return out_of_space_ && !fault && space.available < std::min(options_.write_buffers_bytes(), space.capacity / 20);
}

absl::StatusOr<KeyDatabase::Lease> KeyDatabase::Use() {
  if (interrupted_) return NotOpen();
  Lease lease(use_mutex_);
  if (database_) return lease;
  const absl::Status failure = health();
  return failure.ok() ? NotOpen() : failure;
}

absl::StatusOr<bool> KeyDatabase::Get(std::string_view name, std::string& value) {
  const rocksdb::Status status = database_->Get({}, name, &value);
  if (status.IsNotFound()) return false;
  BRAID_RETURN_IF_ERROR(Check(status));
  return true;
}

absl::Status KeyDatabase::GetMany(
    std::span<const std::string_view> names,
    absl::FunctionRef<absl::StatusOr<bool>(std::size_t, std::optional<std::string_view>)> visit) {
  constexpr std::size_t kAtOnce = 32;  // As many as RocksDB looks for together.
  std::array<rocksdb::Slice, kAtOnce> slices;
  std::array<rocksdb::PinnableSlice, kAtOnce> values;
  std::array<rocksdb::Status, kAtOnce> statuses;
  for (std::size_t start = 0; start < names.size(); start += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, names.size() - start);
    std::ranges::copy(names.subspan(start, count), slices.begin());
    database_->MultiGet({}, database_->DefaultColumnFamily(), count, slices.data(), values.data(), statuses.data());
    for (std::size_t i = 0; i < count; ++i) {
      const bool found = !statuses[i].IsNotFound();
      if (found) BRAID_RETURN_IF_ERROR(Check(statuses[i]));
      BRAID_ASSIGN_OR_RETURN(const bool go_on,
                             visit(start + i, found ? std::optional(values[i].ToStringView()) : std::nullopt));
      if (!go_on) return absl::OkStatus();
      values[i].Reset();
    }
  }
  return absl::OkStatus();
}

absl::Status KeyDatabase::Scan(const EntryRange& range, ScanOrder order, Visitor visit) {
  if (range.from >= range.to) return absl::OkStatus();
  const rocksdb::Slice from(range.from);
  const rocksdb::Slice to(range.to);
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &from;
  options.iterate_upper_bound = &to;
  options.fill_cache = order != ScanOrder::kBulk;
  const std::unique_ptr<rocksdb::Iterator> at(database_->NewIterator(options));
  const bool descending = order == ScanOrder::kDescending;
  for (descending ? at->SeekToLast() : at->Seek(from); at->Valid(); descending ? at->Prev() : at->Next()) {
    if (interrupted_) return NotOpen();
    BRAID_ASSIGN_OR_RETURN(const bool go_on, visit(at->key().ToStringView(), at->value().ToStringView()));
    if (!go_on) break;
  }
  return Check(at->status());
}

absl::Status KeyDatabase::Write(rocksdb::WriteBatch& writes) {
  if (!healthy_) return health();
  return Check(database_->Write(WithoutLog(), &writes));
}

absl::Status KeyDatabase::Erase(const EntryRange& range) {
  rocksdb::WriteBatch writes;
  writes.DeleteRange(range.from, range.to);
  return Write(writes);
}

absl::Status KeyDatabase::Flush() {
  if (!healthy_) return health();
  rocksdb::FlushOptions options;
  options.allow_write_stall = true;
  return Check(database_->Flush(options));
}

absl::Status KeyDatabase::Compact(const EntryRange& range) {
  if (!healthy_) return health();
  const rocksdb::Slice from(range.from);
  const rocksdb::Slice to(range.to);
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.allow_write_stall = true;
  options.canceled = &interrupted_;
  const rocksdb::Status status = database_->CompactRange(options, &from, &to);
  return status.IsManualCompactionPaused() ? NotOpen() : Check(status);
}

std::uint64_t KeyDatabase::BytesOnDisk(const EntryRange& range) {
  const rocksdb::Range bounds(range.from, range.to);
  std::uint64_t bytes = 0;
  return database_->GetApproximateSizes(&bounds, 1, &bytes).ok() ? bytes : 0;
}

}  // namespace braid
