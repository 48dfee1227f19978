// Ranges of a hub's keys, each throttled and measured as one.
#pragma once

#include <memory>
#include <vector>

#include "braid/admin.h"
#include "broker/catalog/catalog.h"
#include "broker/keys/key_scan.h"
#include "broker/shards/write_bill.h"

namespace braid {

// One hub's shards. Safe to call from any thread, and no call waits for the disk.
class HubShards {
 public:
  WriteBill BeginWrite(PartitionId partition);
  // kThrottled if a shard of the batch is over its share. Otherwise the bill is paid.
  absl::Status AdmitWrite(const WriteBill& bill);
  // Pays for what the broker writes itself, which cannot be refused halfway.
  void ChargeWrite(const WriteBill& bill);
  void EndWrite(const WriteBill& bill, bool stored);

  // For a request whose cost is known only afterwards. kThrottled if the key's shard is over its share.
  absl::Status AdmitKey(std::string_view key);
  void ChargeKey(std::string_view key, std::uint32_t charge);

  // kInvalidArgument if the hub has no such shard now.
  absl::StatusOr<std::vector<KeyRange>> RangesOf(ShardId shard) const;
  // In order of range.
  void Report(Callback<std::vector<ShardInfo>> done);
};

class Shards {
 public:
  explicit Shards(Catalog& catalog) : catalog_(catalog) {}

  absl::StatusOr<std::shared_ptr<HubShards>> OpenHub(const HubRecord& record);
  // Before the key store closes.
  void Stop();

 private:
  Catalog& catalog_;
};

}  // namespace braid
