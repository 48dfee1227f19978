#include "broker/shards/shard_keeper.h"

#include <algorithm>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr auto kScanSlice = std::chrono::milliseconds(1);
constexpr auto kShardRetryPause = std::chrono::seconds(1);
constexpr auto kRestMin = std::chrono::seconds(1);

// A survey looks at every shard, so it is not made for every write.
SteadyClock::duration SurveyPause(const ShardMap& map) {
  return std::chrono::milliseconds(20) + (std::chrono::microseconds(20) * map.size());
}

}  // namespace

std::uint64_t EventsEverStored(std::span<const std::shared_ptr<PartitionLog>> logs) {
  std::uint64_t events = 0;
  for (const auto& log : logs) events += static_cast<std::uint64_t>(log->bounds().next);
  return events;
}

ShardKeeper::ShardKeeper(ShardOptions options, std::shared_ptr<ShardLedger> ledger, ShardSplits splits,
                         std::vector<std::shared_ptr<PartitionLog>> logs, std::shared_ptr<LogWaiter> waker)
    : options_(std::move(options)),
      ledger_(std::move(ledger)),
      waker_(std::move(waker)),
      splits_(std::move(splits)),
      logs_(std::move(logs)) {}

void ShardKeeper::Configure(const HubSettings& settings, std::shared_ptr<HubKeys> keys) {
  const std::lock_guard working(work_mutex_);
  if (logs_.empty()) return;
  if (keys != keys_) {
    DropScans();
    keys_ = std::move(keys);
  }
  indexed_ = keys_ != nullptr;
  limit_ = settings.shard_bytes_max;
  shards_wanted_ = ShardsFor(settings.throughput);
  // A map that is not stored is made afresh from the throughput, which may yet be lowered.
  if (keeping_ && splits_.stale() && ledger_->map()->size() > 1) splits_.SaveEstimates(0);
  ledger_->SetThroughput(settings.throughput);  // First, so that new shards inherit no debt for places in line.
  Provision();
  waker_->Wake();
}

void ShardKeeper::Hold(const HubRecord& record, std::vector<bool> partitions) {
  ledger_->Hold(partitions);
  const std::lock_guard working(work_mutex_);
  held_ = std::move(partitions);
  if (logs_.empty() || keeping_.exchange(held_.front()) == held_.front()) return;
  DropScans();
  written_.clear();
  if (!keeping_) return;
  NoteFailure("read its shards", splits_.Reload(record, EventsEverStored(logs_), /*sizes=*/true));
  for (const auto& log : logs_) written_.push_back(log->bounds().written);
  if (splits_.stale() && ledger_->map()->size() > 1) splits_.SaveEstimates(0);
  waker_->Wake();
}

void ShardKeeper::Follow(const HubRecord& record) {
  if (keeping_) return;
  const std::lock_guard working(work_mutex_);
  if (!keeping_ && !logs_.empty())
    NoteFailure("read its shards", splits_.Reload(record, EventsEverStored(logs_), /*sizes=*/false));
}

void ShardKeeper::DropScans() {
  measurements_.clear();
  backlog_.clear();
  round_.shards.clear();
}

void ShardKeeper::CountWritesElsewhere() {
  for (PartitionId id = 0; id < written_.size(); ++id) {
    const std::uint64_t now = logs_[id]->bounds().written;
    const std::uint64_t before = std::exchange(written_[id], now);
    if (!held_[id] && now > before) ledger_->CountElsewhere(id, now - before);
  }
}

void ShardKeeper::Provision() {
  if (!keeping_) return;
  if (const absl::Status split = splits_.SplitUntil(shards_wanted_); !split.ok()) {
    NoteFailure("make the shards that its throughput needs", split);
  }
}

void ShardKeeper::NoteFailure(std::string_view attempt, const absl::Status& failure) {
  if (failure.ok()) return;
  paused_until_ = options_.clock() + kShardRetryPause;
  // The key store reports its own troubles, and a conflict means that the hub is being deleted.
  if (CodeOf(failure) == ErrorCode::kUnavailable || CodeOf(failure) == ErrorCode::kUnknownHub ||
      CodeOf(failure) == ErrorCode::kConflict || CodeOf(failure) == ErrorCode::kNotOwner ||
      !warned_.emplace(attempt).second) {
    return;
  }
  options_.warn(
      fmt::format("hub '{}' cannot {}, and will keep trying: {}", ledger_->hub_name(), attempt, MessageOf(failure)));
}

void ShardKeeper::Close(bool save) {
  const std::lock_guard working(work_mutex_);
  if (logs_.empty()) return;
  if (save && keeping_) splits_.SaveAtStop(EventsEverStored(logs_));
  EndRound();
  measurements_.clear();
  logs_.clear();
  keys_.reset();
  std::unique_lock lock(reports_mutex_);
  closed_ = true;
  Round last = std::exchange(next_round_, {});
  lock.unlock();
  Answer(std::move(last.reports), SteadyTime::max());
}

ShardKeeper::NextStep ShardKeeper::Step() {
  const std::lock_guard working(work_mutex_);
  if (logs_.empty()) return {};
  const SteadyTime now = options_.clock();
  CountWritesElsewhere();
  if (round_.reports.empty()) BeginRound(now);
  if (!round_.reports.empty()) {
    if (round_.shards.empty() || now >= round_.deadline || now < paused_until_) {
      EndRound();
      return {now};
    }
    return {Advance(round_.shards) == ScanState::kHeldUp ? round_.deadline : now, true};
  }
  if (!keeping_) return {};
  if (now < paused_until_) return {paused_until_};
  if (backlog_.empty()) {
    if (now < next_survey_) return {next_survey_};
    return {Survey(now)};
  }
  if (now >= next_survey_) {  // A scan can take minutes.
    splits_.SaveEstimates(SaveStepFor(limit_));
    next_survey_ = now + SurveyPause(*ledger_->map());
  }
  return {Advance(backlog_) == ScanState::kHeldUp ? now + kShardRetryPause : now};
}

// Fills the backlog, says when each shard's writes should wake the keeper, and gives the time of the next step.
SteadyTime ShardKeeper::Survey(SteadyTime now) {
  Provision();
  const std::shared_ptr<const ShardMap> map = ledger_->map();
  next_survey_ = now + SurveyPause(*map);
  const std::uint64_t limit = limit_;
  const std::uint64_t save_step = SaveStepFor(limit);
  splits_.SaveEstimates(splits_.stale() ? 1 : save_step);

  const bool may_split = keys_ && map->size() < kHubShardsMax;
  SteadyTime next = map->size() < shards_wanted_ ? paused_until_ : SteadyTime::max();
  const std::unique_lock lock = ledger_->Lock();
  for (const auto& shard : map->shards()) {
    const ShardSize& size = shard->size;
    std::uint64_t room = splits_.stale() ? 0 : save_step - std::min(shard->unsaved, save_step);
    if (may_split) {
      if (size.bytes_max() < limit) room = std::min(room, limit - size.bytes_max());
      if (size.bytes_max() >= limit && size.growth_max() < limit / 8)
        room = std::min(room, (limit / 8) - size.growth_max());
      const SteadyTime due = MeasureDue(*shard);
      if (due <= now) backlog_.push_back(shard);
      next = std::min(next, std::max(due, now));
    }
    shard->wake_at = size.written + room;
  }
  return next;
}

SteadyTime ShardKeeper::MeasureDue(const Shard& shard) const {
  const std::uint64_t limit = limit_;
  const ShardSize& size = shard.size;
  if (size.bytes_max() < limit) return SteadyTime::max();
  const bool grown = size.growth_max() >= limit / 8;
  if (size.bytes >= limit && shard.lone_key) return grown ? shard.rested : SteadyTime::max();
  return grown || size.bytes >= limit ? SteadyTime::min() : shard.rested;
}

ShardKeeper::ScanState ShardKeeper::Advance(std::deque<std::shared_ptr<Shard>>& queue) {
  const std::shared_ptr<Shard> shard = queue.front();
  const bool for_report = &queue == &round_.shards;
  const SteadyTime start = options_.clock();
  auto found = measurements_.find(shard->id);
  std::unique_lock lock = ledger_->Lock();
  const ShardSize before = shard->size;
  const bool wanted = !shard->retired() && (for_report || found != measurements_.end() || MeasureDue(*shard) <= start);
  lock.unlock();
  if (!wanted) {
    measurements_.erase(shard->id);
    queue.pop_front();
    return ScanState::kOver;
  }
  if (found == measurements_.end()) {
    found =
        measurements_.emplace(shard->id, Measurement{{keys_, shard->span, options_.elsewhere}, start, before}).first;
  }

  Measurement& measurement = found->second;
  absl::StatusOr<bool> read = true;
  SteadyTime now = start;
  for (; !measurement.scan.finished() && read.value_or(false) && now < start + kScanSlice; now = options_.clock()) {
    read = measurement.scan.ReadPiece(waker_);
  }
  measurement.cost += now - start;
  if (read.ok() && !measurement.scan.finished()) return *read ? ScanState::kGoesOn : ScanState::kHeldUp;

  queue.pop_front();
  if (!read.ok()) NoteFailure("measure a shard", read.status());
  const ShardList parts = read.ok() ? Conclude(*shard, measurement) : ShardList();
  // It may have missed writes that the report follows.
  const bool late = for_report && measurement.began < round_.began;
  measurements_.erase(found);
  lock.lock();
  for (const auto& part : parts) {
    const bool splits_again = part != shard && part->size.bytes >= limit_;
    if (splits_again || (late && !part->slow && part->size.growth_max() > 0)) queue.push_back(part);
  }
  return ScanState::kOver;
}

// Records what was found, and acts on it. Gives the shards that now have its keys.
ShardList ShardKeeper::Conclude(Shard& shard, const Measurement& measurement) {
  const std::shared_ptr<const ShardMap> map = ledger_->map();
  const ShardSize& total = measurement.scan.found().total();
  const std::optional<MedianFinder::Cut> cut = measurement.scan.found().FindCut();
  std::unique_lock lock = ledger_->Lock();
  const std::uint64_t estimate = shard.size.bytes_max();
  shard.size = {total.bytes, total.keys, shard.size.written - measurement.before.written,
                shard.size.doubt - measurement.before.doubt};
  shard.unsaved += std::max(estimate, shard.size.bytes_max()) - std::min(estimate, shard.size.bytes_max());
  shard.measured = measurement.began;
  shard.lone_key = cut || total.keys == 0 ? std::nullopt : std::optional(measurement.scan.first_key());
  shard.rested = options_.clock() + std::max<SteadyClock::duration>(kRestMin, measurement.cost * kRestFactor);
  shard.slow = measurement.cost > kReportWaitMax;
  const std::string warning = WarningOf(shard, map->size());
  lock.unlock();

  ShardList unchanged{map->shards()[map->IndexOf(shard.span.first)]};
  if (total.bytes < limit_) return unchanged;
  if (!warning.empty()) {
    // A key is named once, whichever shard has it. A hub can have no more such keys than shards.
    if (warned_.size() < kHubShardsMax && warned_.insert(cut ? "" : Quote(*shard.lone_key)).second)
      options_.warn(warning);
    return unchanged;
  }
  absl::StatusOr<ShardList> halves = splits_.SplitAt(shard, *cut);
  if (!halves.ok()) {
    NoteFailure("split a shard", halves.status());
    return unchanged;
  }
  options_.inform(fmt::format("hub '{}' split shard {}, of {}, into shards {} and {}", ledger_->hub_name(), shard.id,
                              FormatMeasuredSize(total.bytes), halves->front()->id, halves->back()->id));
  return *std::move(halves);
}

std::string ShardKeeper::WarningOf(const Shard& shard, std::size_t shard_count) const {
  const std::uint64_t limit = limit_;
  if (shard.size.bytes < limit || (!shard.lone_key && shard_count < kHubShardsMax)) return "";
  const std::string cause =
      shard.lone_key
          ? fmt::format(
                "it is one key, {}, and a key is never divided; spread that key's data with a composite key, or",
                Quote(*shard.lone_key))
          : fmt::format("the hub has {} shards, which is the most that it can;", kHubShardsMax);
  return fmt::format("shard {} of hub '{}' holds {} and cannot split at its limit of {}: {} raise --shard-bytes-max",
                     shard.id, ledger_->hub_name(), FormatSize(shard.size.bytes), FormatSize(limit), cause);
}

}  // namespace braid
