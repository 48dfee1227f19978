#include "broker/monitor/warnings.h"

#include "broker/hub/hub.h"
#include "broker/keys/key_limit.h"
#include "broker/monitor/large_key_watch.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

std::string CountOfEvents(std::int64_t count) { return fmt::format("{} event{}", count, count == 1 ? "" : "s"); }

std::optional<Warning> DiskWarning(const DiskUse& disk) {
  constexpr std::string_view kCure = "Free some space, delete a hub, or lower a retention.";
  const std::uint64_t room = disk.free - std::min(disk.free, disk.reserve);
  if (room < std::min(kMiB, disk.total / 100)) {
    return Warning{.kind = WarningKind::kDiskFull,
                   .message = fmt::format("The disk is full: {} is free, and writes are refused below {}. {}",
                                          FormatSize(disk.free), FormatSize(disk.reserve), kCure)};
  }
  if (room >= std::min(10 * kGiB, disk.total / 10)) return std::nullopt;
  return Warning{.kind = WarningKind::kDiskLow,
                 .message = fmt::format("The disk is nearly full: after {} more, writes are refused. {}",
                                        FormatSize(room), kCure)};
}

// Gathers one hub's warnings, of each kind up to the limit.
class HubWarner {
 public:
  HubWarner(const HubSurvey& survey, Duration warn_after)
      : survey_(survey), settings_(survey.hub->record().settings), warn_after_(warn_after) {}

  void OfLargeKeys(const LargeKeyWatch& large_keys) {
    if (!survey_.lag.index) return;
    const KeyLimit limit(settings_);
    for (const MeasuredKey& key : large_keys.KeysOf(survey_.hub->id(), limit.warning_bytes())) {
      Add({.kind = WarningKind::kKeyNearLimit, .partition = key.partition, .key = key.key},
          "Key {} of hub '{}' holds {}, and its limit is {}. {} {}, spread it with a composite key, or raise "
          "--key-bytes-max.",
          Quote(key.key), settings_.name, FormatSize(key.size.bytes), FormatSize(limit.bytes),
          limit.enforced ? "Writes that would pass the limit are refused." : "Its writes go on past the limit.",
          settings_.keys.table ? "Delete some of its rows" : "Lower the retention");
    }
  }

  void OfGroups() {
    std::vector<const GroupLag*> stalled;
    for (const GroupLag& group : survey_.lag.groups) {
      if (group.stalled >= warn_after_) stalled.push_back(&group);
    }
    std::ranges::stable_sort(stalled, std::greater(), &GroupLag::events);
    for (const GroupLag* group : stalled) {
      Add({.kind = WarningKind::kStalledGroup, .group = group->name, .partition = group->stalled_partition},
          "Group {} of hub '{}' is {} behind, and has not moved in partition {} for over {}. {}", Quote(group->name),
          settings_.name, CountOfEvents(group->events), group->stalled_partition, FormatDuration(warn_after_),
          group->members == 0 ? "No consumer is running: start one, or delete the group if it is no longer used."
                              : "See whether that partition's consumer is stuck on an event, or does not commit.");
    }
  }

  void OfIndex() {
    if (!survey_.lag.index || survey_.lag.index->trailing < warn_after_) return;
    Add({.kind = WarningKind::kIndexTrailing},
        "The key index of hub '{}' is {} behind, and has trailed for over {}. Queries wait for it, and producers may "
        "be slowed. A rebuild ends by itself; otherwise look for a fault in the broker's log, or raise keys.memory.",
        settings_.name, CountOfEvents(survey_.lag.index->events), FormatDuration(warn_after_));
  }

  void OfShards() {
    for (ShardInfo& shard : survey_.hub->shards()->Estimate()) {
      if (!shard.warning.empty()) Add({.kind = WarningKind::kShardFull}, "The {}.", shard.warning);
    }
  }

  // Hot reads are left out: their copies already deal with them.
  void OfHeat(const FlowView& writes) {
    for (PartitionId id = 0; id < writes.partitions.size(); ++id) {
      if (!writes.partitions[id].hot) continue;
      const auto key = std::ranges::find(survey_.hot_writes, id, &KeyHeat::partition);
      const bool has_key = key != survey_.hot_writes.end();
      Add({.kind = WarningKind::kHotPartition,
           .partition = id,
           .key = has_key ? std::optional(key->key) : std::nullopt},
          "Partition {} of hub '{}' takes {:.0f}% of its writes, where an even share is {:.3g}%. {}", id,
          settings_.name, PercentOfWrites(writes.partitions[id], writes),
          100.0 / static_cast<double>(writes.partitions.size()),
          has_key ? fmt::format("Key {} is hot there. {}", Quote(key->key), kSpreadAdvice)
                  : "Look at its busiest keys, and for a producer that sends to it by number.");
    }
    for (const KeyHeat& key : survey_.hot_writes) {
      if (writes.partitions[key.partition].hot) continue;
      Add({.kind = WarningKind::kHotKey, .partition = key.partition, .key = key.key},
          "Key {} takes {:.0f}% of the writes of hub '{}'. {}", Quote(key.key), PercentOfWrites(key.level, writes),
          settings_.name, kSpreadAdvice);
    }
  }

  std::vector<Warning> Finish() && { return std::move(warnings_); }

 private:
  static constexpr std::string_view kSpreadAdvice =
      "All of a key's writes go to one partition; a composite key would spread them.";

  template <typename... Args>
  void Add(Warning warning, fmt::format_string<Args...> format, Args&&... args) {
    if (++counts_.at(static_cast<std::size_t>(warning.kind)) > kWarningsOfKindMax) return;
    warning.hub = settings_.name;
    warning.message = fmt::format(format, std::forward<Args>(args)...);
    warnings_.push_back(std::move(warning));
  }

  double PercentOfWrites(const HeatLevel& level, const FlowView& writes) const {
    const double total = survey_.rates.events_in + writes.elsewhere.events;
    return total > 0 ? 100 * std::min(level.events / total, 1.0) : 0;
  }

  const HubSurvey& survey_;
  const HubSettings settings_;
  const Duration warn_after_;
  std::array<std::size_t, kWarningKindNames.size()> counts_{};
  std::vector<Warning> warnings_;
};

}  // namespace

std::vector<Warning> NodeWarnings(const NodeSurvey& node) {
  std::vector<Warning> warnings;
  if (!node.health.ok()) {
    warnings.push_back({.kind = WarningKind::kWritesStopped,
                        .message = fmt::format("The broker cannot take all writes: {}. Check the disk and the "
                                               "broker's log.",
                                               Printable(MessageOf(node.health)))});
  }
  if (auto disk = node.disk ? DiskWarning(*node.disk) : std::nullopt) warnings.push_back(*std::move(disk));
  return warnings;
}

std::vector<Warning> HubWarnings(const HubSurvey& hub, const FlowView& writes, const LargeKeyWatch& large_keys,
                                 Duration warn_after) {
  HubWarner warner(hub, warn_after);
  warner.OfLargeKeys(large_keys);
  warner.OfGroups();
  warner.OfIndex();
  warner.OfShards();
  warner.OfHeat(writes);
  return std::move(warner).Finish();
}

json::array WarningsToJson(std::span<const Warning> warnings) {
  json::array array;
  for (const Warning& warning : warnings) {
    json::object object{{"kind", kWarningKindNames.at(static_cast<std::size_t>(warning.kind))},
                        {"severity", warning.kind <= WarningKind::kDiskFull ? "critical" : "warning"},
                        {"hub", OrNull(warning.hub)},
                        {"group", OrNull(warning.group)},
                        {"partition", OrNull(warning.partition)},
                        {"message", warning.message}};
    if (warning.key) {
      PutBytes(object, "key", *warning.key);
    } else {
      object["key"] = nullptr;
    }
    array.push_back(std::move(object));
  }
  return array;
}

}  // namespace braid
