#include "cli/manage/load_report.h"

#include "cli/shell/help.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/json/load_json.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

std::string BoundAsCell(ShardBound bound) { return fmt::format("{}:{:016x}", bound.partition, bound.hash); }

}  // namespace

std::string RenderShards(const HubInfo& hub) {
  if (hub.shards.empty()) return "";
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"SHARD", kRight},
               {"FROM PARTITION:HASH", kRight},
               {"TO", kRight},
               {"SIZE", kRight},
               {"KEYS", kRight},
               {"RU USED", kRight},
               {"RU GIVEN", kRight},
               {"THROTTLED", kRight}});
  std::string warnings;
  for (const ShardInfo& shard : hub.shards) {
    table.Add({std::to_string(shard.id), BoundAsCell(shard.first), BoundAsCell(shard.last),
               shard.bytes ? FormatMeasuredSize(*shard.bytes) : "-", shard.keys ? FormatCount(*shard.keys) : "-",
               FormatRate(shard.rate), shard.throughput ? FormatRate(*shard.throughput) : "no limit",
               FormatCount(shard.throttled)});
    if (!shard.warning.empty()) warnings += fmt::format("\nWARNING: {}.\n", Printable(shard.warning));
  }
  return "\n" + table.Render() + warnings;
}

std::string RenderHotKeys(const HubInfo& hub) {
  std::string text;
  std::vector<std::string> authors;
  for (const RankedKey& key : hub.hot_keys) {
    if (key.fanout && key.key_class == KeyClass::kHotWrite) {
      authors.push_back(fmt::format("  {}, with {}\n", Quote(key.key), Counted(*key.fanout, "follower")));
      continue;
    }
    text += fmt::format("\nKey {} in partition {} is {}: {} of the hub's {}, at {}.\n  {}\n", Quote(key.key),
                        key.partition, NameOf(key.key_class), FormatPercent(key.share),
                        key.key_class == KeyClass::kHotRead ? "reads" : "writes", FormatRate(key.rate),
                        WrapText(Printable(key.advice), 2));
  }
  if (!authors.empty()) {
    text += fmt::format(
        "\nThese authors are hot_write by their fan-out. Their posts are stored once, so there is nothing to do:\n{}",
        fmt::join(authors, ""));
  }
  for (const PartitionInfo& partition : hub.partitions) {
    if (!partition.hot || std::ranges::count(hub.hot_keys, partition.id, &RankedKey::partition) > 0) continue;
    text += fmt::format(
        "\nPartition {0} is hot, and no one key is the cause: several busy keys share it, or senders choose it by "
        "number.\n"
        "  To see its keys: braid keys top {1} --partition {0}\n",
        partition.id, ShellWord(hub.settings.name));
  }
  return text;
}

}  // namespace braid::cli
