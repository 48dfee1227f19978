// A stream partition's postings, by key. New ones gather in memory, where queries see them too, so that a key is
// written once for many of its events.
//
// Compaction tells the index nothing. Of a key's postings before LogBounds::compacted, only the newest counts, and not
// even that if it is a tombstone. The others are hidden, as expired ones are, until RocksDB's compactions drop them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "broker/keys/partition_index.h"
#include "broker/keys/recent_postings.h"

namespace braid {

class HistoryIndex final : public PartitionIndex {
 public:
  HistoryIndex(KeyDatabase& database, PartitionName place, const HubSettings& settings)
      : database_(database), place_(place), partitioner_(settings.partitioner), partitions_(settings.partitions) {}

  absl::Status Add(std::span<const OpenedBatch> batches, const IndexingRules& rules, IndexProgress& progress,
                   rocksdb::WriteBatch& writes) override;
  absl::Status Save(const IndexingRules& rules, IndexProgress& progress, rocksdb::WriteBatch& writes) override;
  void Forget() override;
  std::uint64_t memory_bytes() const override;
  std::uint64_t largest_unsaved() const override { return largest_unsaved_; }
  absl::StatusOr<std::uint64_t> BytesOf(std::string_view key, const LogBounds& bounds) override;
  absl::Status VisitSizes(HashRange hashes, const LogBounds& bounds, SizeVisitor visit) override;

  // The key's postings before this sequence no longer count.
  absl::StatusOr<Sequence> FirstKept(std::string_view key, const LogBounds& bounds);
  // The key's first `count` postings in the range, from its start or from its end.
  absl::StatusOr<std::vector<Posting>> Find(std::string_view key, SequenceRange range, bool descending,
                                            std::size_t count);

 private:
  struct Recent {
    static constexpr std::uint64_t kUnknown = UINT64_MAX;

    RecentPostings postings;
    std::uint64_t saved_bytes = kUnknown;  // Looked up only if the key may be large.
  };
  using RecentByKey = absl::flat_hash_map<absl::string_view, Recent>;
  using BytesByKey = absl::flat_hash_map<absl::string_view, std::uint64_t>;
  struct KeyedPosting {
    std::string_view key;
    Posting posting;
    Recent* recent = nullptr;
  };

  // Notes in `maybe_large` the keys that may have reached the watched size, with their recent bytes before.
  void AddGroup(std::span<KeyedPosting> group, const IndexingRules& rules, IndexProgress& progress,
                BytesByKey& maybe_large);
  Recent& RecentOf(std::string_view key, IndexProgress& progress);
  absl::Status Watch(std::string_view key, std::uint64_t before, const IndexingRules& rules);
  absl::Status SaveKey(std::string_view key, const Recent& recent, HistoryHead& head, const IndexingRules& rules,
                       rocksdb::WriteBatch& writes);

  // Empty if the key has none.
  absl::StatusOr<HistoryHead> LoadHead(std::string_view key);
  absl::StatusOr<HistoryHead> DecodeHead(std::string_view key, std::optional<std::string_view> value);
  absl::StatusOr<PostingList> DecodeList(std::string_view key, std::string_view value);
  std::string ListName(std::string_view key, Sequence last) const;
  // Appends the key's saved postings in the range, until `found` has `count`.
  absl::Status FindSaved(std::string_view key, const HistoryHead& head, SequenceRange range, bool descending,
                         std::size_t count, std::vector<Posting>& found);
  // Visits the key's saved lists from the one that may hold the range's first, or last, sequence.
  absl::Status VisitLists(std::string_view key, const HistoryHead& head, SequenceRange range, bool descending,
                          absl::FunctionRef<bool(const PostingList&)> visit);
  // These bring `head.expired` up to date, and give what is left.
  absl::StatusOr<Tally> Retained(std::string_view key, HistoryHead& head, const LogBounds& bounds);
  absl::StatusOr<Tally> RetainedFrom(std::string_view key, HistoryHead& head, Sequence first_kept);

  KeyDatabase& database_;
  const PartitionName place_;
  const Partitioner partitioner_;
  const std::uint32_t partitions_;

  std::mutex mutex_;  // The changing thread reads without it.
  RecentByKey recent_;
  std::vector<std::string> key_blocks_;  // Hold the bytes of recent_'s keys, and never grow.
  std::uint64_t heap_bytes_ = 0;
  std::uint64_t largest_unsaved_ = 0;
};

}  // namespace braid
