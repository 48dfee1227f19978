#include "broker/member/catalog_follower.h"

#include <spdlog/spdlog.h>

#include "broker/groups/event_hubs/receivers.h"

namespace braid {
namespace {

constexpr Duration kCatchUpTimeMax = std::chrono::seconds(3);
constexpr Duration kReceiverNoticeInterval = std::chrono::seconds(1);
constexpr auto kFollowedPrefixes =
    std::to_array<std::string_view>({"hub/", "shard/", "access/", "blob/", "last/", kReceiversPrefix});

}  // namespace

void CatalogFollower::Note(std::span<const MetaChange> changes, Revision revision) {
  const std::lock_guard lock(mutex_);
  for (const MetaChange& change : changes) {
    const auto has = [&](std::string_view prefix) { return change.key.starts_with(prefix); };
    if (std::ranges::any_of(kFollowedPrefixes, has)) noted_[change.key] = change.value;
  }
  noted_to_ = revision;
  if (!noted_.empty()) {
    applier_.Wake();
  } else if (!applying_) {
    applied_to_ = revision;
    advanced_.notify_all();
  }
}

void CatalogFollower::Start(const NodeParts& parts) {
  parts_ = &parts;
  Apply();
  parts.services.receivers.Watch([this] { publisher_.Wake(); });
  applier_.Start("braid-follow", std::chrono::hours(1), [this] { Apply(); });
  answerer_.Start("braid-catch-up", std::chrono::hours(1), [this] { AnswerWaiting(); });
  publisher_.Start("braid-notices", kReceiverNoticeInterval, [this] { PublishReceivers(); });
}

void CatalogFollower::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  advanced_.notify_all();
  publisher_.Stop();
  answerer_.Stop();
  applier_.Stop();
  AnswerWaiting();
}

void CatalogFollower::Apply() {
  std::vector<MetaChange> changes;
  std::unique_lock lock(mutex_);
  for (auto& [key, value] : std::exchange(noted_, {})) changes.push_back({key, std::move(value)});
  const Revision revision = noted_to_;
  applying_ = true;
  lock.unlock();

  const Services& services = parts_->services;
  const absl::StatusOr<CatalogNews> news = ReadCatalogNews(changes);
  absl::Status applied = news.status();
  if (std::ranges::any_of(changes, [](const MetaChange& each) { return each.key.starts_with("access/"); }))
    applied.Update(services.access.Follow());
  if (news.ok()) {
    if (!news->hubs.empty()) applied.Update(services.hubs.Follow(news->hubs));
    for (const HubId id : news->shards) {
      if (const Hubs::Result hub = services.hubs.Find(id); hub.ok()) parts_->shards.Follow((*hub)->record());
    }
    parts_->blobs.Follow(*news);
  }
  for (const MetaChange& change : changes) {
    if (change.key.starts_with(kReceiversPrefix)) FollowReceivers(change);
  }
  if (!applied.ok()) spdlog::error("a change that another node made cannot be taken up: {}", MessageOf(applied));

  lock.lock();
  applying_ = false;
  applied_to_ = noted_.empty() ? noted_to_ : revision;
  advanced_.notify_all();
}

// The key is the prefix, the hub, a slash, the session, a slash and the group.
void CatalogFollower::FollowReceivers(const MetaChange& change) const {
  constexpr std::size_t kSessionAt = kReceiversPrefix.size() + 21;
  constexpr std::size_t kGroupAt = kSessionAt + 17;
  const Hubs::Result hub = parts_->services.hubs.Find(PartitionOfKey(change.key).hub);
  if (!hub.ok() || change.key.size() <= kGroupAt) return;
  SessionId session = 0;
  std::from_chars(change.key.data() + kSessionAt, change.key.data() + kGroupAt, session, 16);
  const std::string group = change.key.substr(kGroupAt, change.key.size() - kGroupAt - 1);
  parts_->services.receivers.Follow(session == context_.session.current() ? 0 : session, **hub, group,
                                    change.value.value_or(""));
}

void CatalogFollower::HoldGroups(absl::FunctionRef<void()> serve) {
  const std::lock_guard lock(answering_);
  serve();
  parts_->blobs.HoldGroups();
  for (const auto& [key, value] : context_.mirror.Range(std::string(kReceiversPrefix))) FollowReceivers({key, value});
}

void CatalogFollower::PublishReceivers() {
  const SessionId session = context_.session.current();
  if (std::exchange(published_under_, session) != session) published_.clear();
  if (session == 0) return;
  std::map<std::string, std::string> before = std::exchange(published_, {});
  std::vector<MetaTransaction> writes;
  for (auto& [place, notice] : parts_->services.receivers.TakeNotices()) {
    const std::string key = fmt::format("{}{:020}/{:016x}/{}\t", kReceiversPrefix,
                                        static_cast<std::uint64_t>(place.first), session, place.second);
    if (const auto known = before.extract(key); !known || known.mapped() != notice)
      writes.push_back({.put = {{key, notice}}});
    published_[key] = std::move(notice);
  }
  for (const auto& [key, notice] : before) writes.push_back({.erase_prefixes = {key}});
  for (MetaTransaction& write : writes)
    context_.store.Write({session, std::move(write), session}, [](const absl::Status& /*stored*/) {});
}

void CatalogFollower::CatchUp(Callback<absl::Status> done) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    done(Error(ErrorCode::kUnavailable, "the broker is stopping"));
    return;
  }
  waiting_.push_back(std::move(done));
  answerer_.Wake();
}

// Those who wait together share one read.
void CatalogFollower::AnswerWaiting() {
  std::unique_lock lock(mutex_);
  std::vector<Callback<absl::Status>> waiting = std::exchange(waiting_, {});
  lock.unlock();
  if (waiting.empty()) return;
  absl::Status outcome = context_.store.health();
  if (outcome.ok()) {
    const absl::StatusOr<Revision> latest = context_.mirror.Latest();
    outcome = latest.ok() ? AwaitApplied(*latest) : latest.status();
  }
  const std::lock_guard answering(answering_);
  for (auto& done : waiting) done(outcome.ok() ? outcome : Error(ErrorCode::kUnavailable, "{}", MessageOf(outcome)));
}

absl::Status CatalogFollower::AwaitApplied(Revision revision) {
  const bool heard = context_.mirror.Await(revision, kCatchUpTimeMax);
  std::unique_lock lock(mutex_);
  if (heard) advanced_.wait_for(lock, kCatchUpTimeMax, [&] { return applied_to_ >= revision || stopped_; });
  return applied_to_ >= revision ? absl::OkStatus() : Error(ErrorCode::kUnavailable, "this node is behind the others");
}

void CatalogFollower::Settle() {
  const Revision revision = context_.mirror.revision();
  std::unique_lock lock(mutex_);
  advanced_.wait(lock, [&] { return applied_to_ >= revision || stopped_; });
}

}  // namespace braid
