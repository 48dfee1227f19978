#include "broker/shards/shards.h"

#include "protocol/error.h"

namespace braid {

WriteBill HubShards::BeginWrite(PartitionId /*partition*/) { return {}; }
absl::Status HubShards::AdmitWrite(const WriteBill& /*bill*/) { return absl::OkStatus(); }
void HubShards::ChargeWrite(const WriteBill& /*bill*/) {}
void HubShards::EndWrite(const WriteBill& /*bill*/, bool /*stored*/) {}
absl::Status HubShards::AdmitKey(std::string_view /*key*/) { return absl::OkStatus(); }
void HubShards::ChargeKey(std::string_view /*key*/, std::uint32_t /*charge*/) {}

absl::StatusOr<std::vector<KeyRange>> HubShards::RangesOf(ShardId shard) const {
  return Error(ErrorCode::kInvalidArgument, "there is no shard {}", shard);
}

void HubShards::Report(Callback<std::vector<ShardInfo>> done) { done({}); }

absl::StatusOr<std::shared_ptr<HubShards>> Shards::OpenHub(const HubRecord& /*record*/) {
  return std::make_shared<HubShards>();
}

void Shards::Stop() {}

}  // namespace braid
