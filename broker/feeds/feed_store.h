// A feed's table as its one writer sees it: reads that follow its own writes, and writes that share their syncs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>

#include "broker/feeds/feed_rows.h"
#include "broker/hub/hub.h"

namespace braid {

// For one thread at a time, which it blocks.
class FeedStore {
 public:
  FeedStore(LogStore& logs, std::shared_ptr<Hub> hub, std::shared_ptr<HubKeys> keys)
      : logs_(logs), hub_(std::move(hub)), keys_(std::move(keys)) {}

  Hub& hub() const { return *hub_; }
  PartitionId HomeOf(std::string_view key) const { return keys_->HomeOf(key).id(); }
  // From any thread. Reads and writes fail from now on, so that long work ends.
  void Interrupt() { interrupted_ = true; }

  // Later reads see all that is stored by now. They may or may not see what is stored after.
  void CatchUp() { ends_.clear(); }
  // `read` may use those partitions, and must not write.
  absl::Status Read(std::span<const PartitionId> partitions, absl::FunctionRef<absl::Status(const FeedRows&)> read);
  absl::StatusOr<std::optional<std::string>> Get(const RowAddress& address);
  absl::Status GetMany(std::span<const RowAddress> addresses,
                       absl::FunctionRef<void(std::size_t, std::string_view)> found,
                       absl::FunctionRef<void(std::size_t)> absent);
  absl::StatusOr<std::uint64_t> Count(std::string_view key);
  // Visits rows in order, a bounded piece at a time, so `visit` may write.
  absl::Status ForEach(RowSpan span, absl::FunctionRef<absl::Status(const FeedRow&)> visit);
  absl::StatusOr<bool> HasAny(const RowSpan& span);

  // These gather rows into a round, and flush one that is full. Only one partition's rows are stored together.
  absl::Status Put(std::string_view key, std::string_view sort_key, std::optional<std::string_view> body);
  absl::Status Erase(std::string_view key, std::string_view sort_key) { return Put(key, sort_key, std::nullopt); }
  // Makes the round durable. At a failure, any of its partitions may have been stored.
  absl::Status Flush();
  // kKeyFull if the last round was refused for that key's size.
  absl::Status RefusalOf(std::string_view key) const;
  // Drops the round, after a failure.
  void Discard();
  // What was flushed since the last call, in request units.
  std::uint64_t TakeCharge() { return std::exchange(charge_, 0); }

 private:
  absl::Status CheckRunning() const;
  void NoteFullKeys(const Buffer& batch, const absl::Status& refusal);

  LogStore& logs_;
  const std::shared_ptr<Hub> hub_;
  const std::shared_ptr<HubKeys> keys_;
  std::atomic<bool> interrupted_ = false;

  absl::flat_hash_map<PartitionId, Sequence> ends_;
  absl::flat_hash_map<PartitionId, BatchBuilder> round_;
  std::size_t round_bytes_ = 0;
  Property sort_key_{std::string(kSortKeyProperty)};
  std::uint64_t charge_ = 0;
  absl::flat_hash_map<std::string, absl::Status> full_keys_;
};

}  // namespace braid
