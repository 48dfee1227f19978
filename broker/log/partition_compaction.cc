// LocalPartition's part in compaction: offering the expired segments to a pass, and showing readers what it makes.
// On a table nothing else takes segments away, so those that a pass was given stay in place until it replaces them.
#include <algorithm>

#include "broker/log/compaction_policy.h"
#include "broker/log/local_partition.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr Duration kPauseAfterFailure = std::chrono::seconds(10);

}  // namespace

void LocalPartition::HoldCompaction(Sequence from) {
  const std::lock_guard lock(mutex_);
  hold_ = from;
}

void LocalPartition::Compact(const std::stop_token& stop) {
  if (!table_) return;
  const std::lock_guard compacting(compaction_mutex_);
  const Timestamp now = context_.options().clock();
  if (compaction_.failing && !Elapsed(kPauseAfterFailure, compaction_.last_pass, now)) return;
  const absl::Status status = CompactIfDue(now, stop);
  const bool failed = !status.ok() && CodeOf(status) != ErrorCode::kCancelled;
  if (failed) compaction_.last_pass = context_.options().clock();
  if (std::exchange(compaction_.failing, failed) || !failed) return;
  std::unique_lock lock(mutex_);
  const std::string partition = Describe();
  lock.unlock();
  context_.options().warn(fmt::format("compaction of {} is paused: {}", partition, MessageOf(status)));
}

absl::Status LocalPartition::CompactIfDue(Timestamp now, const std::stop_token& stop) {
  BRAID_ASSIGN_OR_RETURN(std::vector<SealedSegment> segments, FindCompactable(now));
  if (segments.empty() || segments.back().next <= compaction_.clean) return absl::OkStatus();
  std::vector<SegmentMeasure> measures;
  for (const auto& [segment, next] : segments) {
    BRAID_ASSIGN_OR_RETURN(const std::uint64_t records, segment->CountRecords());
    measures.push_back({segment->bytes(), records, next <= compaction_.clean, next > compaction_.seen});
  }
  const auto rested = std::chrono::abs(std::chrono::floor<Duration>(now - compaction_.last_pass));
  const std::optional<CompactionPlan> plan = PlanCompaction(measures, rested, context_.options().segment_bytes);
  if (!plan) return absl::OkStatus();

  segments.erase(segments.begin(), segments.begin() + static_cast<std::ptrdiff_t>(plan->start));
  const Sequence end = segments.back().next;
  const bool whole = plan->start == 0;
  const Sequence dirty_from = whole ? compaction_.clean : segments.front().segment->id().first;
  const auto wanted = [&] {
    const std::lock_guard lock(mutex_);
    return MayCompact(end) && !stop.stop_requested();
  };
  const auto replace = [&](std::shared_ptr<Segment> segment) { return ReplaceSegments(std::move(segment), end); };
  BRAID_RETURN_IF_ERROR(SaveProducers());  // Their last batches may be about to go.
  CompactionPass pass(context_, {std::move(segments), whole, dirty_from, wanted, replace});
  BRAID_ASSIGN_OR_RETURN(const Sequence reached, pass.Run());
  if (whole) compaction_.clean = reached;
  compaction_.seen = std::max(compaction_.seen, whole ? reached : end);
  compaction_.last_pass = context_.options().clock();
  return absl::OkStatus();
}

// Those that retention can do without, up to the hold.
absl::StatusOr<std::vector<SealedSegment>> LocalPartition::FindCompactable(Timestamp now) {
  std::vector<SealedSegment> segments;
  BRAID_ASSIGN_OR_RETURN(const std::size_t count, CountExpired(now, SIZE_MAX));
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < count && MayCompact(segments_[i + 1]->id().first); ++i) {
    segments.push_back({segments_[i], segments_[i + 1]->id().first});
  }
  return segments;
}

bool LocalPartition::MayCompact(Sequence end) const { return end <= hold_ && closed_.ok() && context_.health().ok(); }

// The hold is checked under the lock that shows the change. Otherwise a replay that had just set one could read a row,
// and then miss its delete.
bool LocalPartition::ReplaceSegments(std::shared_ptr<Segment> segment, Sequence pass_end) {
  const std::lock_guard lock(mutex_);
  if (!MayCompact(pass_end)) return false;
  const SegmentId& id = segment->id();
  const auto first_of = [](const std::shared_ptr<Segment>& each) { return each->id().first; };
  const auto begin = std::ranges::lower_bound(segments_, id.first, {}, first_of);
  const auto end = std::ranges::lower_bound(segments_, id.next, {}, first_of);
  for (const std::shared_ptr<Segment>& old : std::span(begin, end)) bytes_ -= old->bytes();
  bytes_ += segment->bytes();
  NoteCompacted(id);
  segments_.insert(segments_.erase(begin, end), std::move(segment));
  return true;
}

void LocalPartition::NoteCompacted(const SegmentId& id) {
  compacted_ = std::max(compacted_, id.next);
  compaction_.clean = std::max(compaction_.clean, id.clean);
  compaction_.seen = std::max(compaction_.seen, id.next);
}

}  // namespace braid
