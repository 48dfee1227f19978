#include "broker/shards/shard_splits.h"

#include <algorithm>
#include <cmath>

#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::uint64_t kSaveStepMin = 16 * kMiB;
// More than is written between an estimate falling due and its reaching the disk.
constexpr std::uint64_t kSaveLagBytes = 256 * kMiB;

std::uint64_t PartOf(std::uint64_t amount, double fraction) {
  return std::min(amount, static_cast<std::uint64_t>(std::ceil(static_cast<double>(amount) * fraction)));
}

double InheritedFraction(const Shard& part, const Shard& whole) {
  return part.measured ? 0.5 : part.span.FractionOf(whole.span);
}

// `part` has its measurement, and takes on what has happened to `whole` since.
Shard Inheriting(Shard part, const Shard& whole) {
  const double fraction = InheritedFraction(part, whole);
  part.budget = whole.budget.Part(fraction);
  part.size.written = PartOf(whole.size.written, fraction);
  part.size.doubt =
      whole.size.growth_max() - part.size.written + (part.measured ? 0 : whole.size.bytes - part.size.bytes);
  return part;
}

absl::StatusOr<ShardMap> MapOfRecords(const std::vector<ShardRecord>& records, std::uint32_t partitions) {
  const auto first_of = [](const ShardRecord& record) { return PointOf(record.partition, record.hash); };
  if (first_of(records.front()) != 0 || records.back().partition >= partitions) {
    return Error(ErrorCode::kDamaged, "the catalog's shards do not cover its {} partitions", partitions);
  }
  ShardList shards;
  for (const ShardRecord& record : records) {
    if (!shards.empty()) shards.back()->span.last = first_of(record) - 1;
    shards.push_back(std::make_shared<Shard>(Shard{.id = record.id,
                                                   .span = {first_of(record), PointOf(partitions, 0) - 1},
                                                   .size = {record.bytes, record.keys, record.written, record.doubt}}));
  }
  return ShardMap(std::move(shards));
}

}  // namespace

std::size_t ShardsFor(std::optional<std::uint32_t> throughput) {
  return (throughput.value_or(1) + kShardThroughput - 1) / kShardThroughput;
}

std::uint64_t SaveStepFor(std::uint64_t shard_bytes_max) { return std::max(shard_bytes_max / 16, kSaveStepMin); }

absl::StatusOr<ShardSplits::Loaded> ShardSplits::Load(Catalog& catalog, const HubRecord& hub, std::uint64_t events) {
  const HubSettings& settings = hub.settings;
  BRAID_ASSIGN_OR_RETURN(const StoredShards stored, catalog.LoadShards(hub.id));
  const bool first = stored.shards.empty();
  BRAID_ASSIGN_OR_RETURN(ShardMap map, first ? ShardMap::Even(settings.partitions, ShardsFor(settings.throughput))
                                             : MapOfRecords(stored.shards, settings.partitions));
  if (events != stored.events) {
    const std::uint64_t doubt =
        first ? settings.shard_bytes_max : SaveStepFor(settings.shard_bytes_max) + kSaveLagBytes;
    for (const auto& shard : map.shards()) shard->size.doubt += doubt;
  }
  return Loaded{std::move(map), !first && events == stored.events};
}

ShardSplits::ShardSplits(Catalog& catalog, HubId hub, ShardLedger& ledger, std::uint64_t events, bool as_stored)
    : catalog_(catalog),
      hub_(hub),
      ledger_(ledger),
      events_(events),
      stale_(std::make_shared<std::atomic<bool>>(!as_stored)) {
  // The newest shard has never been split, so no higher id was ever in use.
  const std::shared_ptr<const ShardMap> map = ledger.map();
  for (const auto& shard : map->shards()) next_id_ = std::max(next_id_, shard->id + 1);
}

absl::Status ShardSplits::Reload(const HubRecord& hub, std::uint64_t events, bool sizes) {
  BRAID_ASSIGN_OR_RETURN(Loaded loaded, Load(catalog_, hub, events));
  const std::shared_ptr<const ShardMap> before = ledger_.map();
  if (!sizes && std::ranges::equal(before->shards(), loaded.map.shards(), {}, &Shard::id, &Shard::id))
    return absl::OkStatus();
  events_ = events;
  *stale_ = !loaded.as_stored;
  const std::unique_lock lock = ledger_.Lock();
  for (const auto& shard : loaded.map.shards()) {
    const Shard& whole = *before->shards()[before->IndexOf(shard->span.first)];
    shard->budget = whole.budget.Part(std::min(shard->span.FractionOf(whole.span), 1.0));
    next_id_ = std::max(next_id_, shard->id + 1);
  }
  ledger_.Publish(std::make_shared<const ShardMap>(std::move(loaded.map)));
  return absl::OkStatus();
}

absl::StatusOr<ShardList> ShardSplits::SplitAt(const Shard& shard, const MedianFinder::Cut& cut) {
  const auto half = [&](KeySpan span, ShardSize size) {
    return std::make_shared<Shard>(Shard{.id = next_id_++,
                                         .span = span,
                                         .size = size,
                                         .measured = shard.measured,
                                         .rested = shard.rested,
                                         .slow = shard.slow});
  };
  ShardList halves{half({shard.span.first, cut.point - 1}, cut.halves[0]),
                   half({cut.point, shard.span.last}, cut.halves[1])};
  BRAID_RETURN_IF_ERROR(Replace(halves));
  return halves;
}

absl::Status ShardSplits::SplitUntil(std::size_t count) {
  const std::shared_ptr<const ShardMap> map = ledger_.map();
  if (map->size() >= count) return absl::OkStatus();
  ShardList parts;
  for (const KeySpan span : map->HalveWidest(count)) {
    const Shard& whole = *map->shards()[map->IndexOf(span.first)];
    const double fraction = span.FractionOf(whole.span);
    parts.push_back(std::make_shared<Shard>(
        Shard{.id = next_id_++,
              .span = span,
              .size = {PartOf(whole.size.bytes, fraction), PartOf(whole.size.keys, fraction)}}));
  }
  return Replace(parts);
}

absl::Status ShardSplits::Replace(const ShardList& parts) {
  const std::shared_ptr<const ShardMap> before = ledger_.map();
  auto after = std::make_shared<const ShardMap>(before->With(parts));
  const auto whole_of = [&](const Shard& part) -> Shard& {
    return *before->shards()[before->IndexOf(part.span.first)];
  };
  std::unique_lock lock = ledger_.Lock();
  for (const auto& part : parts) *part = Inheriting(*part, whole_of(*part));
  lock.unlock();

  BRAID_RETURN_IF_ERROR(AwaitCallback<absl::Status>([&](auto done) { Commit(*after, parts, std::move(done)); }));

  lock.lock();
  for (const auto& part : parts) {  // Again, for the requests that came meanwhile.
    const std::uint64_t saved = part->size.bytes_max();
    *part = Inheriting(*part, whole_of(*part));
    part->unsaved = part->size.bytes_max() - saved;
    whole_of(*part).heirs.push_back({part, InheritedFraction(*part, whole_of(*part))});
  }
  ledger_.Publish(std::move(after));
  return absl::OkStatus();
}

void ShardSplits::SaveEstimates(std::uint64_t step) {
  const std::shared_ptr<const ShardMap> map = ledger_.map();
  ShardList changed;
  std::unique_lock lock = ledger_.Lock();
  std::ranges::copy_if(map->shards(), std::back_inserter(changed),
                       [&](const auto& shard) { return shard->unsaved >= step; });
  lock.unlock();
  if (!changed.empty()) Commit(*map, changed, [](const absl::Status& /*saved*/) {});
}

void ShardSplits::SaveAtStop(std::uint64_t events) {
  const bool wrote = std::exchange(events_, events) != events;
  SaveEstimates(wrote || (stale() && events > 0) ? 0 : 1);
}

void ShardSplits::Commit(const ShardMap& map, const ShardList& changed, Callback<absl::Status> done) {
  const bool whole = stale_->exchange(false);
  StoredShards stored{.events = events_};
  std::unique_lock lock = ledger_.Lock();
  for (const auto& shard : whole ? map.shards() : changed) {
    const auto [bytes, keys, written, doubt] = shard->size;
    stored.shards.push_back(
        {shard->id, PartitionOf(shard->span.first), HashOf(shard->span.first), bytes, keys, written, doubt});
    shard->unsaved = 0;
  }
  lock.unlock();
  catalog_.SaveShards(hub_, stored, whole, [stale = stale_, done = std::move(done)](absl::Status saved) mutable {
    if (!saved.ok()) *stale = true;  // It may or may not be on the disk.
    done(std::move(saved));
  });
}

}  // namespace braid
