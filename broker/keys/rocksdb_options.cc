#include "broker/keys/rocksdb_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>

#include "broker/keys/postings.h"

namespace braid {
namespace {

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

// Without one, RocksDB would make a file for its messages. What matters comes back as a status.
class SilentLogger final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

constexpr double kFilterBitsPerKey = 10;

}  // namespace

rocksdb::Options OptionsToServe(const KeyOptions& keys, const KeyDatabase::BoundsOf& bounds_of) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(keys.cache_bytes(), /*num_shard_bits=*/2);
  // Indexes and filters are cached too, in pieces, so that memory does not grow with the number of keys.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.metadata_block_size = 64 * kKiB;  // Smaller pieces cost each lookup more than they save in a miss.
  table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kFlushedAndSimilar;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kFilterBitsPerKey));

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
  options.compaction_filter_factory = std::make_shared<ExpiryFilters>(bounds_of);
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

rocksdb::Options OptionsToVerify() {
  // VerifyChecksum() skips the pieces of a filter. Pinning them reads each, with its checksum, when its table opens.
  rocksdb::BlockBasedTableOptions table;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kFilterBitsPerKey));
  table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kAll;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.info_log = std::make_shared<SilentLogger>();
  options.max_open_files = 64;
  return options;
}

}  // namespace braid
