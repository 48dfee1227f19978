#include "broker/hub/hub.h"

#include <utility>

#include "broker/common/gather.h"
#include "broker/hub/admission.h"
#include "broker/hub/hub_counters.h"
#include "broker/log/producer_table.h"
#include "protocol/error.h"
#include "protocol/keys/given_event.h"
#include "protocol/wire/stored_batch.h"

namespace braid {
namespace {

bool IsStoredOneOff(const PartitionLog& log, const Buffer& batch) {
  const ProducerStamp stamp = BatchHeader(batch.data()).producer();
  return stamp.id >= kOneOffIdMin && log.Recall(stamp).value_or(std::nullopt).has_value();
}

}  // namespace

Hub::Hub(HubRecord record, std::vector<std::shared_ptr<PartitionLog>> logs, std::shared_ptr<HubHeat> heat,
         std::shared_ptr<HubShards> shards, const Limits& limits, const Ownership& ownership)
    : id_(record.id),
      original_(record.settings),
      logs_(std::move(logs)),
      heat_(std::move(heat)),
      shards_(std::move(shards)),
      counters_(std::make_shared<HubCounters>()),
      limits_(limits),
      ownership_(ownership),
      record_(std::move(record)),
      settings_(std::make_shared<const HubSettings>(record_.settings)),
      random_(std::random_device()()) {}

HubRecord Hub::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

void Hub::Configure(HubSettings settings) {
  const std::lock_guard lock(mutex_);
  record_.settings = std::move(settings);
  settings_ = std::make_shared<const HubSettings>(record_.settings);
}

std::shared_ptr<const HubSettings> Hub::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

void Hub::SetKeys(std::shared_ptr<HubKeys> keys) {
  {
    const std::lock_guard lock(mutex_);
    keys_ = std::move(keys);
  }
  heat_->DropCopies();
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

absl::Status Hub::CheckPartition(PartitionId partition) const { return CheckHasPartition(original_, partition); }

absl::Status Hub::CheckOwned(PartitionId partition) const {
  BRAID_RETURN_IF_ERROR(CheckPartition(partition));
  return OwnerOf(partition).CheckLocal();
}

// All partitions are asked, since other events under the same key may have gone to any of them.
absl::StatusOr<Recalled> Hub::Recall(const ProducerStamp& one_off) const {
  Recalled stored;
  for (PartitionId partition = 0; partition < logs_.size(); ++partition) {
    BRAID_ASSIGN_OR_RETURN(const std::optional<Appended> original, log(partition).Recall(one_off));
    if (original) stored[partition] = *original;
  }
  return stored;
}

absl::Status Hub::CheckNotFeed() const {
  if (!is_feed()) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument,
               "hub '{0}' is a feed; write to it with 'braid feed post {0}' or /posts, and read it with "
               "'braid feed home {0}' or /home",
               name());
}

void Hub::Append(ProduceEntry entry, Callback<absl::StatusOr<Appended>> done) {
  WriteMeter meter;
  absl::StatusOr<KeyedAppend> append = [&]() -> absl::StatusOr<KeyedAppend> {
    BRAID_RETURN_IF_ERROR(CheckNotFeed());
    BRAID_RETURN_IF_ERROR(CheckOwned(entry.partition));
    meter = {heat_->BeginWrite(), ledger().BeginWrite(entry.partition)};
    BRAID_ASSIGN_OR_RETURN(KeyedAppend admitted,
                           AdmitBatch(std::exchange(entry.batch, {}), limits_, *settings(), entry.partition, meter));
    // A node that routes a repeat does not wait long to hear what is stored, so the repeat may come this far.
    if (meter.bill.limited() && IsStoredOneOff(log(entry.partition), admitted.request.batch)) meter.bill.Waive();
    meter.bill.Identify(admitted.request.batch.view());
    BRAID_RETURN_IF_ERROR(ledger().AdmitWrite(meter.bill));
    return admitted;
  }();
  if (!append.ok()) {
    counters_->CountRefusal(append.status());
    done(append.status());
    return;
  }
  append->request.oldest_unanswered = entry.oldest_unanswered;
  append->request.without_gaps = entry.without_gaps;
  Store(entry.partition, *std::move(append), std::move(meter), std::move(done));
}

void Hub::AppendOwn(PartitionId partition, Buffer batch, Callback<absl::StatusOr<Appended>> done) {
  WriteMeter meter{heat_->BeginWrite(), ledger().BeginWrite(partition)};
  RecordReader reader(batch.view().substr(kBatchHeaderBytes));
  for (Record record; reader.Next(record);) meter.Count(record.key, record.encoded.size());
  ledger().ChargeWrite(meter.bill);
  const std::size_t bytes = batch.size();
  Store(partition, {.request = {std::move(batch)}, .inflated_bytes = bytes}, std::move(meter), std::move(done));
}

void Hub::Store(PartitionId partition, KeyedAppend append, WriteMeter meter, Callback<absl::StatusOr<Appended>> done) {
  append.request.owner_epoch = OwnerOf(partition).epoch;
  const Buffer& batch = append.request.batch;
  append.done = [heat = heat_, ledger = shards_->ledger(), counters = counters_, partition, meter = std::move(meter),
                 events = BatchHeader(batch.data()).count(), bytes = kStoredPrefixBytes + batch.size(),
                 began = SteadyClock::now(), done = std::move(done)](absl::StatusOr<Appended> result) mutable {
    const bool stored = result.ok() && !result->duplicate;
    heat->EndWrite(partition, meter.trace, stored);
    ledger->EndWrite(meter.bill, stored);
    if (stored) {
      result->charge = meter.bill.charge();
      counters->CountStored(events, bytes, SteadyClock::now() - began);
    } else if (result.ok()) {
      ++counters->duplicate_batches;
    } else {
      counters->CountRefusal(result.status());
    }
    done(std::move(result));
  };
  if (const std::shared_ptr<HubKeys> keys = KeysIfOn()) {
    keys->partition(partition).Append(std::move(append));
  } else {
    log(partition).Append(std::move(append.request), std::move(append.done));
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
  for (const PartitionId partition : partitions) {
    cluster() != nullptr ? cluster()->Seek(id_, partition, time, gather.Next())
                         : log(partition).Seek(time, gather.Next());
  }
}

PartitionId Hub::NextRoundRobinStart() {
  const std::lock_guard lock(mutex_);
  if (run_given_ == 0) run_start_ = random_() % partition_count();
  const PartitionId start = (run_start_ + run_given_) % partition_count();
  run_given_ = (run_given_ + 1) % partition_count();
  return start;
}

}  // namespace braid
