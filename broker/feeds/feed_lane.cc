#include "broker/feeds/feed_lane.h"

#include <algorithm>

#include "protocol/error.h"

namespace braid {
namespace {

// Their bytes are bounded as requests, by limits.request_memory.
constexpr std::size_t kQueuedCallsMax = 16'384;
constexpr std::size_t kGroupCallsMax = 256;
constexpr std::size_t kGroupEdgesMax = 200'000;
constexpr std::size_t kGroupBodyBytesMax = 4 * kMiB;
constexpr Duration kSettlePause = std::chrono::milliseconds(500);

}  // namespace

FeedLane::FeedLane(StepQueue& steps, LogStore& logs, const std::shared_ptr<Hub>& hub,
                   const std::shared_ptr<HubKeys>& keys)
    : steps_(steps), store_(logs, hub, keys), writer_(store_, *homes_) {
  keys->SetPageSource(homes_);
}

void FeedLane::Start() {
  const std::lock_guard lock(mutex_);
  if (!writer_.settled()) Schedule();
}

void FeedLane::Schedule() {
  if (!std::exchange(scheduled_, true)) steps_.Add([self = shared_from_this()] { self->Step(); }, Urgency::kNow);
}

void FeedLane::Submit(FeedCall call) {
  std::unique_lock lock(mutex_);
  absl::Status refusal = refusal_;
  if (queue_.size() >= kQueuedCallsMax) {
    refusal = NotBegun(fmt::format("feed '{}' has {} calls waiting", store_.hub().name(), kQueuedCallsMax));
  }
  if (refusal.ok()) {
    queue_.push_back(std::move(call));
    Schedule();
  } else {
    lock.unlock();
    call.Fail(refusal);
  }
}

void FeedLane::Refuse(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  refusal_ = reason;
  if (scheduled_) store_.Interrupt();
  std::list<FeedCall> queue = std::exchange(queue_, {});
  lock.unlock();
  for (FeedCall& call : queue) call.Fail(reason);
}

void FeedLane::Step() {
  const absl::Status settled = writer_.settled() ? absl::OkStatus() : writer_.Settle();
  std::vector<FeedCall> group = TakeGroup();
  if (!settled.ok()) {
    const absl::Status refusal = CodeOf(settled) == ErrorCode::kUnavailable ? NotBegun(MessageOf(settled)) : settled;
    for (FeedCall& call : group) call.Fail(refusal);
  } else if (!group.empty()) {
    writer_.Run(group);
  }

  const std::lock_guard lock(mutex_);
  scheduled_ = false;
  if (!queue_.empty()) {
    Schedule();
  } else if (!writer_.settled() && refusal_.ok() && !std::exchange(retry_due_, true)) {
    RetryAt(SteadyClock::now() + kSettlePause);
  }
}

std::vector<FeedCall> FeedLane::TakeGroup() {
  const std::lock_guard lock(mutex_);
  std::vector<FeedCall> group;
  std::size_t edges = 0;
  std::size_t bytes = 0;
  for (; !queue_.empty() && group.size() < kGroupCallsMax && edges < kGroupEdgesMax && bytes < kGroupBodyBytesMax;
       queue_.pop_front()) {
    if (!group.empty() && queue_.front().kind != group.front().kind) break;
    edges += queue_.front().edges.size();
    bytes += queue_.front().body.size();
    group.push_back(std::move(queue_.front()));
  }
  return group;
}

void FeedLane::RetryAt(SteadyTime time) {
  const auto check = [self = shared_from_this(), time] {
    const std::lock_guard lock(self->mutex_);
    if (!self->refusal_.ok()) return;
    self->retry_due_ = SteadyClock::now() < time;
    self->retry_due_ ? self->RetryAt(time) : self->Schedule();
  };
  steps_.Add(check, Urgency::kSoon);
}

std::vector<StoredOnceAuthor> FeedLane::StoredOnceAuthors() const {
  const std::optional<std::uint32_t> fanout_max = store_.hub().record().settings.fanout_max;
  if (!fanout_max) return {};
  std::vector<StoredOnceAuthor> authors = homes_->authors().List(std::uint64_t{*fanout_max} + 1);
  std::ranges::sort(authors, [](const StoredOnceAuthor& a, const StoredOnceAuthor& b) {
    return std::tie(b.followers, a.name) < std::tie(a.followers, b.name);
  });
  return authors;
}

}  // namespace braid
