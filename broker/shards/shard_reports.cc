// ShardKeeper's reports, which wait a little for fresh measurements.
#include <algorithm>

#include "broker/shards/shard_keeper.h"

namespace braid {
namespace {

constexpr std::size_t kReportsWaitingMax = 256;

}  // namespace

void ShardKeeper::Report(ReportCallback done) {
  std::vector<ReportCallback> at_once;
  std::unique_lock lock(reports_mutex_);
  const bool waits = !closed_ && indexed_ && keeping_ && next_round_.reports.size() < kReportsWaitingMax;
  if (next_round_.reports.empty()) next_round_.deadline = options_.clock() + kReportWaitMax;
  (waits ? next_round_.reports : at_once).push_back(std::move(done));
  lock.unlock();
  if (waits) waker_->Wake();
  Answer(std::move(at_once), SteadyTime::max());
}

void ShardKeeper::BeginRound(SteadyTime now) {
  {
    const std::lock_guard lock(reports_mutex_);
    if (next_round_.reports.empty()) return;
    round_ = std::exchange(next_round_, {});
  }
  round_.began = now;
  if (!keys_ || !keeping_) return;
  Sequence expired = 0;
  for (const auto& log : logs_) {
    const LogBounds bounds = log->bounds();
    if (!keys_->hub().schema.table) expired += bounds.first + bounds.compacted;
  }
  const bool shrank = std::exchange(expired_, expired) != expired;

  const std::shared_ptr<const ShardMap> map = ledger_->map();
  const std::unique_lock lock = ledger_->Lock();
  for (const auto& shard : map->shards()) {
    if (shrank) shard->measured.reset();
    const bool changed = !shard->measured || shard->size.growth_max() > 0;
    const bool splits = map->size() < kHubShardsMax && MeasureDue(*shard) <= now;
    if ((changed || splits) && (!shard->slow || now >= shard->rested)) round_.shards.push_back(shard);
  }
  // So that a large shard does not use up the time that the small ones need.
  std::ranges::sort(round_.shards, {}, [](const auto& shard) { return shard->size.bytes + shard->size.written; });
}

void ShardKeeper::EndRound() {
  Round round = std::exchange(round_, {});
  if (!round.shards.empty()) {
    const std::shared_ptr<Shard>& shard = round.shards.front();
    // It goes on at the usual pace, for a later report.
    if (const auto found = measurements_.find(shard->id); found != measurements_.end()) {
      if (std::ranges::count(backlog_, shard) == 0) backlog_.push_back(shard);
      const std::unique_lock lock = ledger_->Lock();
      shard->size.keys = std::max(shard->size.keys, found->second.scan.found().total().keys);
      if (found->second.cost > kReportWaitMax) {
        shard->slow = true;
        shard->rested = options_.clock() + (found->second.cost * kRestFactor);
      }
    }
  }
  Answer(std::move(round.reports), round.began);
}

void ShardKeeper::Answer(std::vector<ReportCallback> reports, SteadyTime fresh) const {
  if (reports.empty()) return;
  const std::vector<ShardInfo> shards = Describe(fresh);
  for (ReportCallback& done : reports) done(shards);
}

std::vector<ShardInfo> ShardKeeper::Describe(SteadyTime fresh) const {
  const std::shared_ptr<const ShardMap> map = ledger_->map();
  const SteadyTime now = options_.clock();
  std::vector<ShardInfo> shards;
  shards.reserve(map->size());
  for (const auto& shard : map->shards()) {
    const std::unique_lock lock = ledger_->Lock();
    ShardInfo& info = shards.emplace_back(ledger_->Describe(*shard, now));
    if (!indexed_ || !keeping_) continue;
    info.bytes = shard->size.bytes + (shard->measured >= fresh ? 0 : shard->size.written);
    info.keys = shard->size.keys;
    info.warning = WarningOf(*shard, map->size());
  }
  return shards;
}

}  // namespace braid
