#include "broker/log/producer_table.h"

#include <algorithm>
#include <vector>

#include "protocol/error.h"
#include "protocol/units.h"

namespace braid {
namespace {

Appended DuplicateOf(Appended original) {
  original.duplicate = true;
  return original;
}

}  // namespace

absl::StatusOr<std::optional<Appended>> ProducerState::Judge(BatchHeader batch, bool oldest_unanswered,
                                                             bool without_gaps) const {
  const ProducerStamp producer = batch.producer();
  if (producer.id >= kOneOffIdMin) return JudgeOneOff(producer);
  const bool may_skip = oldest_unanswered && (!without_gaps || batches_.empty());
  if (batches_.empty() || producer.epoch > epoch_) {
    if (may_skip || (without_gaps && producer.first_number == 0)) return std::nullopt;
    return Error(ErrorCode::kOutOfOrder, "producer {} sent number {}, but its earlier batches are not stored",
                 producer.id, producer.first_number);
  }
  if (producer.epoch < epoch_) {
    return Error(ErrorCode::kProducerFenced, "producer {} sent epoch {}, but has since used epoch {}", producer.id,
                 producer.epoch, epoch_);
  }
  for (const Stored& stored : batches_) {
    if (stored.first_number == producer.first_number && stored.span == batch.span()) return DuplicateOf(stored.where);
  }
  const std::int32_t expected = AdvanceNumber(batches_.back().first_number, batches_.back().span);
  const std::int32_t ahead = AdvanceNumber(producer.first_number, -std::int64_t{expected});
  if (ahead == 0 || (may_skip && ahead < INT32_MAX / 2)) return std::nullopt;
  return Error(ErrorCode::kOutOfOrder, "producer {} sent number {}, but {} is next", producer.id, producer.first_number,
               expected);
}

absl::StatusOr<std::optional<Appended>> ProducerState::JudgeOneOff(const ProducerStamp& one_off) const {
  if (batches_.empty()) return std::nullopt;
  if (one_off.epoch == epoch_ && one_off.first_number == batches_.back().first_number) return DuplicateOf(latest());
  return Error(ErrorCode::kConflict, "the idempotency key was used for other events; a retry must be the same");
}

void ProducerState::Record(BatchHeader batch, Appended where) {
  if (batch.producer().epoch != epoch_) batches_.clear();
  epoch_ = batch.producer().epoch;
  if (batches_.size() == kBatchesInFlightMax) batches_.erase(batches_.begin());
  batches_.push_back({batch.producer().first_number, static_cast<std::int32_t>(batch.span()), where});
}

ProducerTable::ProducerTable(std::uint32_t partitions)
    : pools_{{{kProducersMax}, {std::min(kProducersMax, kHubOneOffsMax / partitions)}}} {}

ProducerState ProducerTable::Get(std::int64_t id) const {
  const auto& states = pools_[PoolOf(id)].states;
  const auto found = states.find(id);
  return found == states.end() ? ProducerState() : found->second;
}

void ProducerTable::Put(std::int64_t id, ProducerState state) {
  if (state.batches_.empty()) return;
  Pool& pool = pools_[PoolOf(id)];
  pool.states[id] = std::move(state);
  unsaved_.insert(id);
  if (pool.states.size() <= pool.kept + pool.kept / 4) return;  // Forgetting in bulk keeps Put() cheap.

  // By sequence, since many producers can share one enqueue time.
  std::vector<Sequence> latest;
  latest.reserve(pool.states.size());
  for (const auto& [other_id, other] : pool.states) latest.push_back(other.latest().first);
  const auto oldest_kept = latest.end() - static_cast<std::ptrdiff_t>(pool.kept);
  std::ranges::nth_element(latest, oldest_kept);
  ForgetIf(pool, [&](const Appended& where) { return where.first < *oldest_kept; });
}

void ProducerTable::ForgetIdle(Timestamp now) {
  for (Pool& pool : pools_)
    ForgetIf(pool, [&](const Appended& where) { return where.enqueued < now - kProducerIdleMax; });
}

void ProducerTable::ForgetIf(Pool& pool, absl::FunctionRef<bool(const Appended& latest)> stale) {
  absl::erase_if(pool.states, [&](const auto& entry) { return stale(entry.second.latest()); });
  absl::erase_if(unsaved_, [&](std::int64_t id) { return !pools_[PoolOf(id)].states.contains(id); });
}

void ProducerTable::AppendState(std::string& to, std::int64_t id, const ProducerState& state) {
  AppendBigEndian(to, id);
  AppendBigEndian(to, state.epoch_);
  AppendBigEndian(to, static_cast<std::uint8_t>(state.batches_.size()));
  for (const ProducerState::Stored& stored : state.batches_) {
    AppendBigEndian(to, stored.first_number);
    AppendBigEndian(to, stored.span);
    AppendBigEndian(to, stored.where.first);
    AppendBigEndian(to, Microseconds(stored.where.enqueued));
  }
}

std::string ProducerTable::EncodeSince(Sequence first) const {
  std::string encoded;
  for (const Pool& pool : pools_) {
    for (const auto& [id, state] : pool.states) {
      if (state.latest().first >= first) AppendState(encoded, id, state);
    }
  }
  return encoded;
}

std::string ProducerTable::Save(bool all) {
  std::string saved;
  if (all) {
    saved = Encode();
  } else {
    for (const std::int64_t id : unsaved_) AppendState(saved, id, pools_[PoolOf(id)].states.at(id));
  }
  unsaved_.clear();
  return saved;
}

void ProducerTable::Load(std::string_view saved) {
  for (ByteReader reader(saved); reader.ok() && !reader.finished();) {
    const auto id = reader.Read<std::int64_t>();
    ProducerState state;
    state.epoch_ = reader.Read<std::int16_t>();
    for (auto count = reader.Read<std::uint8_t>(); count > 0; --count) {
      state.batches_.push_back({reader.Read<std::int32_t>(),
                                reader.Read<std::int32_t>(),
                                {reader.Read<Sequence>(), FromMicroseconds(reader.Read<std::int64_t>())}});
    }
    Put(id, std::move(state));
  }
  unsaved_.clear();
}

}  // namespace braid
