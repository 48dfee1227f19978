#include "broker/hub/hub.h"

#include <utility>

#include "broker/hub/admission.h"
#include "protocol/error.h"
#include "protocol/gather.h"

namespace braid {

Hub::Hub(HubRecord record, std::vector<std::shared_ptr<PartitionLog>> logs, const Limits& limits,
         const Ownership& ownership)
    : id_(record.id),
      original_(record.settings),
      logs_(std::move(logs)),
      limits_(limits),
      ownership_(ownership),
      record_(std::move(record)),
      random_(std::random_device()()) {}

HubRecord Hub::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

void Hub::Configure(HubSettings settings) {
  const std::lock_guard lock(mutex_);
  record_.settings = std::move(settings);
}

void Hub::SetKeys(std::shared_ptr<HubKeys> keys) {
  const std::lock_guard lock(mutex_);
  keys_ = std::move(keys);
}

std::shared_ptr<HubKeys> Hub::KeysIfOn() const {
  const std::lock_guard lock(mutex_);
  return keys_;
}

absl::StatusOr<std::shared_ptr<HubKeys>> Hub::keys() const {
  if (std::shared_ptr<HubKeys> keys = KeysIfOn()) return keys;
  return Error(ErrorCode::kInvalidArgument, "hub '{0}' has its key index off; 'braid hub update {0} --index' builds it",
               name());
}

absl::Status Hub::CheckPartition(PartitionId partition) const {
  if (partition >= logs_.size()) {
    return Error(ErrorCode::kUnknownPartition, "hub '{}' has no partition {}: it has 0 to {}", name(), partition,
                 logs_.size() - 1);
  }
  return ownership_.OwnerOf(id_, partition).CheckLocal();
}

void Hub::Append(ProduceEntry entry, Callback<absl::StatusOr<Appended>> done) {
  const absl::Status served = CheckPartition(entry.partition);
  absl::StatusOr<KeyedAppend> append =
      served.ok() ? AdmitBatch(std::exchange(entry.batch, {}), limits_, original_, entry.partition) : served;
  if (!append.ok()) {
    done(append.status());
    return;
  }
  append->request.oldest_unanswered = entry.oldest_unanswered;
  append->request.owner_epoch = ownership_.OwnerOf(id_, entry.partition).epoch;
  if (const std::shared_ptr<HubKeys> keys = KeysIfOn()) {
    append->done = std::move(done);
    keys->partition(entry.partition).Append(*std::move(append));
  } else {
    log(entry.partition).Append(std::move(append->request), std::move(done));
  }
}

void Hub::Seek(const std::vector<PartitionId>& partitions, Timestamp time,
               Callback<absl::StatusOr<std::vector<Sequence>>> done) const {
  Gather<absl::StatusOr<Sequence>> gather(
      partitions.size(), [done = std::move(done)](const std::vector<absl::StatusOr<Sequence>>& results) mutable {
        std::vector<Sequence> sequences;
        absl::Status failure;
        for (const absl::StatusOr<Sequence>& result : results) {
          failure.Update(result.status());
          sequences.push_back(result.value_or(0));
        }
        done(failure.ok() ? absl::StatusOr<std::vector<Sequence>>(std::move(sequences)) : failure);
      });
  for (const PartitionId partition : partitions) log(partition).Seek(time, gather.Next());
}

PartitionId Hub::NextRoundRobinStart() {
  const std::lock_guard lock(mutex_);
  if (run_given_ == 0) run_start_ = random_() % partition_count();
  const PartitionId start = (run_start_ + run_given_) % partition_count();
  run_given_ = (run_given_ + 1) % partition_count();
  return start;
}

}  // namespace braid
