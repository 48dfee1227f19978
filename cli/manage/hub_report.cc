#include "cli/manage/hub_report.h"

#include <algorithm>

#include "cli/manage/load_report.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/hub_settings.h"
#include "protocol/json/load_json.h"
#include "protocol/limits.h"
#include "protocol/text.h"

namespace braid::cli {
namespace {

std::string RetentionInBrief(const HubSettings& settings) {
  std::vector<std::string> limits;
  if (settings.retention) limits.push_back(FormatDuration(*settings.retention));
  if (settings.retention_bytes) limits.push_back(FormatSize(*settings.retention_bytes) + " per partition");
  return limits.empty() ? "none" : fmt::to_string(fmt::join(limits, " or "));
}

std::string_view RetentionMeaning(const HubSettings& settings) {
  if (!settings.retention && !settings.retention_bytes) {
    return settings.compact_after ? "only compaction removes events" : "events are kept until the hub is deleted";
  }
  if (settings.keys.table) return "older changes are compacted away, and rows are kept";
  return "older events are deleted, whether or not they were read";
}

std::string DescribeCompaction(Duration after, Duration tombstone_retention) {
  return fmt::format("after {} (then only each key's newest event stays, and a tombstone for {} more)",
                     FormatDuration(after), FormatDuration(tombstone_retention));
}

std::string_view DurabilityMeaning(Durability durability) {
  return durability == Durability::kDurable ? "an acknowledged event is on disk"
                                            : "a power cut can lose acknowledged events";
}

std::string KeysInBrief(const HubSettings& settings) {
  const KeySchema& schema = settings.keys;
  if (schema.feed) return "feed";
  std::string words = schema.table ? "table" : "stream";
  if (settings.compact_after) words = "compacted stream";
  if (!schema.key_paths.empty()) words += fmt::format(" by {}", fmt::join(schema.key_paths, "+"));
  if (schema.sort_key_path) words += fmt::format(", sorted by {}", *schema.sort_key_path);
  if (settings.key_bytes_max) words += fmt::format(", {} a key", FormatSize(*settings.key_bytes_max));
  return settings.index ? words : words + ", no index";
}

std::string DescribeFanout(const HubSettings& settings) {
  if (!settings.fanout_max) return "no limit (every post is copied to each follower)";
  if (settings.fanout_max == 0U) return "0 (every post to a follower is stored once)";
  return fmt::format("up to {} (with more, a post is stored once)", Counted(*settings.fanout_max, "follower"));
}

// Nothing unless the index trails.
std::string DescribeIndexLag(const HubInfo& hub) {
  std::uint64_t events = 0;
  for (const PartitionInfo& partition : hub.partitions) {
    events += partition.next - std::clamp(partition.indexed.value_or(partition.next), partition.first, partition.next);
  }
  if (events == 0) return "";
  return fmt::format("\nThe key index trails by {}, and queries wait for it.\n", Counted(events, "event"));
}

std::string DescribeChanges(const HubInfo& hub) {
  const auto has_gaps = [](const PartitionInfo& partition) { return partition.compacted > partition.first; };
  const bool compacted = std::ranges::any_of(hub.partitions, has_gaps);
  if (!hub.settings.keys.table)
    return compacted ? "\nThe counts of events include those that were compacted away.\n" : "";
  return fmt::format("\nEach write or delete is a change{}. To count the rows: braid keys top {} --by bytes\n",
                     compacted ? ", even if it has been compacted away" : "", ShellWord(hub.settings.name));
}

}  // namespace

json::object HubToJson(const HubInfo& hub) {
  json::object object = HubSettingsToJson(hub.settings);
  object["id"] = static_cast<std::uint64_t>(hub.id);
  object["created"] = FormatTime(hub.created);
  object["events"] = hub.events;
  object["bytes"] = hub.bytes;
  if (hub.partitions.empty()) return object;
  json::array& partitions = object["partitions"].emplace_array();
  for (const PartitionInfo& partition : hub.partitions) {
    partitions.push_back(json::object{{"id", partition.id},
                                      {"first", partition.first},
                                      {"next", partition.next},
                                      {"bytes", partition.bytes},
                                      {"indexed", OrNull(partition.indexed)},
                                      {"compacted", partition.compacted},
                                      {"damaged", OrNull(partition.damaged)}});
    if (hub.shards.empty()) continue;
    PutRates(partitions.back().get_object(), partition.rates);
    partitions.back().get_object()["hot"] = partition.hot;
  }
  if (hub.shards.empty()) return object;
  object["shards"] = ShardsToJson(hub.shards);
  object["hot_keys"] = RankedKeysToJson(hub.hot_keys);
  return object;
}

std::string DescribeKeyLimit(const HubSettings& settings) {
  const bool enforced = settings.keys.table || settings.key_bytes_max;
  return fmt::format("{} ({})", FormatSize(settings.key_bytes_max.value_or(kKeyBytesDefault)),
                     enforced ? "writes past it are refused" : "the broker only warns");
}

std::string DescribeIndexDamage(const HubSettings& settings, std::span<const PartitionInfo> partitions) {
  std::uint64_t events = 0;
  std::vector<PartitionId> places;
  for (const PartitionInfo& partition : partitions) {
    events += partition.damaged.value_or(0);
    if (partition.damaged > 0U) places.push_back(partition.id);
  }
  if (events == 0) return "";
  return fmt::format("the log of hub {} is damaged in {} {}, so the key index left out {}: {}", Quote(settings.name),
                     places.size() == 1 ? "partition" : "partitions", fmt::join(places, ", "), Counted(events, "event"),
                     settings.keys.table ? "the rows that those events wrote or deleted are as they were before"
                                         : "those events are missing from their keys' histories");
}

std::string RenderHubSettings(const HubSettings& settings) {
  Table table({{}, {}});
  table.Add({"  Retention", fmt::format("{} ({})", RetentionInBrief(settings), RetentionMeaning(settings))});
  if (settings.compact_after) {
    table.Add({"  Compaction", DescribeCompaction(*settings.compact_after, settings.tombstone_retention)});
  }
  table.Add({"  Partitions", fmt::format("{} (the count never changes)", settings.partitions)});
  table.Add(
      {"  Durability", fmt::format("{} ({})", NameOf(settings.durability), DurabilityMeaning(settings.durability))});
  table.Add({"  Partitioner", std::string(NameOf(settings.partitioner))});
  table.Add({"  Keys", settings.keys.feed ? "the names of a feed's users" : DescribeKeySchema(settings.keys)});
  table.Add({"  Key index", settings.index ? "on" : "off (keys cannot be queried)"});
  if (settings.index) table.Add({"  Key limit", DescribeKeyLimit(settings)});
  if (settings.keys.feed) table.Add({"  Fan-out", DescribeFanout(settings)});
  table.Add({"  Throughput", settings.throughput
                                 ? FormatCount(*settings.throughput) + " RU/s (divided among the shards)"
                                 : "no limit"});
  if (settings.index)
    table.Add({"  Shard limit", FormatSize(settings.shard_bytes_max) + " (a shard of this size splits)"});
  if (!settings.description.empty()) table.Add({"  Description", settings.description});
  return table.Render();
}

std::string RenderHub(const HubInfo& hub) {
  constexpr auto kRight = Table::Align::kRight;
  const bool is_table = hub.settings.keys.table;
  Table table({{"PARTITION", kRight},
               {"FIRST", kRight},
               {"NEXT", kRight},
               {is_table ? "CHANGES" : "EVENTS", kRight},
               {"SIZE", kRight},
               {"IN", kRight},
               {"BYTES IN", kRight},
               {"OUT", kRight},
               {"BYTES OUT", kRight},
               {""}});
  for (const PartitionInfo& partition : hub.partitions) {
    table.Add({std::to_string(partition.id), std::to_string(partition.first), std::to_string(partition.next),
               FormatCount(static_cast<std::uint64_t>(partition.next - partition.first)),
               FormatMeasuredSize(partition.bytes), FormatRate(partition.rates.events_in),
               FormatByteRate(partition.rates.bytes_in), FormatRate(partition.rates.events_out),
               FormatByteRate(partition.rates.bytes_out), partition.hot ? "HOT" : ""});
  }
  const std::string damage = DescribeIndexDamage(hub.settings, hub.partitions);
  return fmt::format("Hub {}, created {}, holds {} in {}.\n{}{}\n{}{}{}{}{}", Quote(hub.settings.name),
                     FormatTime(hub.created), Counted(hub.events, is_table ? "change" : "event"),
                     FormatMeasuredSize(hub.bytes), damage.empty() ? "" : fmt::format("\nWARNING: {}.\n\n", damage),
                     RenderHubSettings(hub.settings), table.Render(), RenderHotKeys(hub), RenderShards(hub),
                     DescribeChanges(hub), DescribeIndexLag(hub));
}

std::string RenderHubList(std::span<const HubInfo> hubs) {
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"NAME"},
               {"PARTITIONS", kRight},
               {"EVENTS", kRight},
               {"SIZE", kRight},
               {"RETENTION"},
               {"DURABILITY"},
               {"KEYS"},
               {"DESCRIPTION"}});
  for (const HubInfo& hub : hubs) {
    const HubSettings& settings = hub.settings;
    table.Add({settings.name, std::to_string(settings.partitions), FormatCount(hub.events),
               FormatMeasuredSize(hub.bytes), RetentionInBrief(settings), std::string(NameOf(settings.durability)),
               KeysInBrief(settings), settings.description});
  }
  const bool has_table = std::ranges::any_of(hubs, [](const HubInfo& hub) { return hub.settings.keys.table; });
  return table.Render() +
         (has_table ? "\nA table's or a feed's events are its changes, counting any that were compacted away.\n" : "");
}

}  // namespace braid::cli
