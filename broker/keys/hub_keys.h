// One hub's key data, as the rest of the broker uses it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "broker/keys/key_partition.h"
#include "protocol/query_messages.h"

namespace braid {

inline constexpr std::size_t kLargestKeysMax = 10'000;

// What never changes about a hub.
struct KeyedHub {
  HubId id{};
  Timestamp created;
  std::string name;
  KeySchema schema;
  Partitioner partitioner{};
};

// A key is counted in each partition that has it.
struct MeasuredKey {
  std::string key;
  PartitionId partition = 0;
  Tally size;
};

struct LargestKeys {
  std::vector<MeasuredKey> keys;  // Largest first.
  std::uint64_t key_count = 0;    // These two are of all keys.
  Tally total;
};

// Safe to call from any thread, and no call waits for the disk.
class HubKeys : public std::enable_shared_from_this<HubKeys> {
 public:
  HubKeys(KeyContext& context, KeyedHub hub, std::vector<std::shared_ptr<KeyPartition>> partitions)
      : context_(context), hub_(std::move(hub)), partitions_(std::move(partitions)) {}

  const KeyedHub& hub() const { return hub_; }
  std::span<const std::shared_ptr<KeyPartition>> partitions() const { return partitions_; }
  KeyPartition& partition(PartitionId id) const { return *partitions_.at(id); }
  KeyPartition& HomeOf(std::string_view key) const;

  // The present end of each partition that the queries may read, in order of partition.
  std::vector<FetchEntry> EndsFor(std::span<const KeyQuery> queries) const;
  // kUnavailable unless the index has reached `ends`, which EndsFor() gave.
  void Answer(std::vector<KeyQuery> queries, std::vector<FetchEntry> ends, std::size_t bytes_max,
              Callback<absl::StatusOr<QueryReply>> done);

  // Reads every key of the partitions, once the index has passed the writes acknowledged so far.
  void FindLargest(std::span<const PartitionId> partitions, std::size_t count,
                   Callback<absl::StatusOr<LargestKeys>> done);

 private:
  absl::Status CheckReached(std::span<const FetchEntry> ends) const;
  absl::StatusOr<QueryReply> AnswerNow(std::span<const KeyQuery> queries, std::span<const FetchEntry> ends,
                                       std::size_t bytes_max) const;
  absl::StatusOr<LargestKeys> FindLargestNow(std::span<const FetchEntry> ends, std::size_t count,
                                             SteadyTime deadline) const;

  KeyContext& context_;
  const KeyedHub hub_;
  const std::vector<std::shared_ptr<KeyPartition>> partitions_;
};

}  // namespace braid
