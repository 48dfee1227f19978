#include "broker/cluster/etcd/etcd_mirror.h"

#include <spdlog/spdlog.h>

#include "protocol/error.h"

namespace braid {
namespace {

constexpr int kMirrorPageEntries = 500;
constexpr Duration kMirrorPageTimeMax = std::chrono::seconds(30);
constexpr Duration kClockReadTimeMax = std::chrono::seconds(2);
constexpr Duration kRewatchPause = std::chrono::milliseconds(100);
// A connection that was cut looks like one with no news, so a silent watch is made again.
constexpr Duration kWatchSilenceMax = std::chrono::seconds(5);
constexpr Duration kAwaitedSilenceMax = std::chrono::seconds(1);

}  // namespace

absl::Status EtcdMirror::Load(Listener listener) {
  listener_ = std::move(listener);
  return Reload();
}

void EtcdMirror::Start() {
  thread_.Start("braid-watch", kRewatchPause, [this] { Follow(); });
}

absl::Status EtcdMirror::Reload() {
  Entries gone = Snapshot();
  std::vector<MetaChange> changes;
  Revision at = 0;
  std::string from;
  for (bool more = true; more;) {
    json::object request = etcd_.KeyRange(from, "");
    request.insert({{"limit", kMirrorPageEntries}, {"revision", at}});
    BRAID_ASSIGN_OR_RETURN(const json::object page, etcd_.Call("kv/range", request, kMirrorPageTimeMax));
    if (at == 0) at = RevisionOf(page);
    for (const json::value& entry : EtcdList(page, "kvs")) {
      std::string key = etcd_.KeyOf(entry.get_object());
      std::string value = EtcdBytes(entry.get_object(), "value");
      from = key + '\0';
      const auto known = gone.extract(key);
      if (!known || *known.mapped() != value) changes.push_back({std::move(key), std::move(value)});
    }
    more = EtcdFlag(page, "more");
  }
  for (const auto& [key, value] : gone) changes.push_back({key});
  Apply(changes, at);
  return absl::OkStatus();
}

void EtcdMirror::Follow() {
  const absl::StatusOr<json::object> now = etcd_.Call("kv/range", etcd_.Key(kClockKey), kClockReadTimeMax);
  if (!now.ok() || !health().ok()) return;
  if (const Revision known = revision(); RevisionOf(*now) < known) {
    const std::lock_guard lock(mutex_);
    health_ = Error(ErrorCode::kStorageFailed,
                    "etcd has gone back from revision {} to {}, so it was restored or emptied; restart this node",
                    known, RevisionOf(*now));
    spdlog::error("{}", MessageOf(health_));
    return;
  }
  if (outdated_ && !Reload().ok()) return;
  outdated_ = false;
  const auto silence_max = [this] { return awaited_ > revision() ? kAwaitedSilenceMax : kWatchSilenceMax; };
  // The watch starts at the revision that is known. etcd drops the deletions of the very revision that it is compacted
  // to, and would not say so to a watch that started there.
  const Revision known = revision();
  const auto take = [this, known](const json::object& result) {
    outdated_ = EtcdNumber(result, "compact_revision") != 0;
    std::vector<MetaChange> changes;
    Revision last = 0;
    for (const json::value& each : EtcdList(result, "events")) {
      const json::object& entry = EtcdObject(each.get_object(), "kv");
      last = EtcdNumber(entry, "mod_revision");
      if (last <= known) continue;
      changes.push_back({etcd_.KeyOf(entry)});
      if (JsonFields(each.get_object()).String("type", "") != "DELETE")
        changes.back().value = EtcdBytes(entry, "value");
    }
    if (last > known) Apply(changes, last);
    return !outdated_ && !EtcdFlag(result, "canceled");
  };
  etcd_.Watch(known, silence_max, take).IgnoreError();
}

void EtcdMirror::Apply(std::span<const MetaChange> changes, Revision revision) {
  {
    const std::lock_guard lock(entries_mutex_);
    for (const auto& [key, value] : changes) {
      if (value) {
        entries_[key] = std::make_shared<const std::string>(*value);
      } else {
        entries_.erase(key);
      }
    }
  }
  listener_(changes, revision);
  const std::lock_guard lock(mutex_);
  revision_ = revision;
  advanced_.notify_all();
}

std::vector<MetaEntry> EtcdMirror::Range(const std::string& prefix) const {
  std::vector<MetaEntry> entries;
  for (const auto& [key, value] : Snapshot({prefix})) entries.push_back({key, *value});
  return entries;
}

std::optional<std::string> EtcdMirror::Get(const std::string& key) const {
  const std::shared_lock lock(entries_mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(*found->second);
}

EtcdMirror::Entries EtcdMirror::Snapshot(std::initializer_list<std::string_view> prefixes) const {
  Entries entries;
  const std::shared_lock lock(entries_mutex_);
  for (const std::string_view prefix : prefixes) {
    for (auto at = entries_.lower_bound(std::string(prefix)); at != entries_.end() && at->first.starts_with(prefix);
         ++at) {
      entries.insert(entries.end(), *at);
    }
  }
  return entries;
}

Revision EtcdMirror::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

absl::Status EtcdMirror::health() const {
  const std::lock_guard lock(mutex_);
  return health_;
}

bool EtcdMirror::Await(Revision revision, Duration time_max) {
  std::unique_lock lock(mutex_);
  awaited_ = std::max(awaited_.load(), revision);
  return advanced_.wait_for(lock, time_max, [&] { return revision_ >= revision; });
}

absl::StatusOr<Revision> EtcdMirror::Latest() {
  BRAID_RETURN_IF_ERROR(health());
  BRAID_ASSIGN_OR_RETURN(const json::object clock, etcd_.Get(kClockKey, kClockReadTimeMax));
  return EtcdNumber(clock, "mod_revision");
}

}  // namespace braid
