#include "cli/keys/ranking_text.h"

#include "cli/manage/hub_report.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/json/load_json.h"
#include "protocol/limits.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

// A column hides spaces at the ends. A key with quotes of its own must not pass for one that was quoted here.
std::string KeyAsCell(const std::string& key) {
  const bool plain = !key.empty() && !key.starts_with(' ') && !key.ends_with(' ') && !key.starts_with('\'');
  return plain ? key : fmt::format("'{}'", key);
}

std::string RankedPlace(const HubSettings& hub, const TopKeysOptions& options) {
  if (options.shard) return fmt::format("Shard {} of hub {}", *options.shard, Quote(hub.name));
  if (options.partition) return fmt::format("Partition {} of hub {}", *options.partition, Quote(hub.name));
  return fmt::format("Hub {}", Quote(hub.name));
}

std::string DescribeCure(const RankedKey& key) {
  std::vector<std::string> parts;
  if (key.fanout) parts.push_back(fmt::format("posts stored once for {}", Counted(*key.fanout, "follower")));
  if (!key.copy_reads.empty()) {
    std::vector<std::string> reads(key.copy_reads.size());
    std::ranges::transform(key.copy_reads, reads.begin(), FormatCount);
    parts.push_back(
        fmt::format("reads by copy: {}; from the store: {}", fmt::join(reads, ", "), FormatCount(key.store_reads)));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string RenderLargest(const KeyRanking& ranking, const HubSettings& hub, const TopKeysOptions& options) {
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"KEY"},
               {"PARTITION", kRight},
               {"SIZE", kRight},
               {hub.keys.table ? "ROWS" : "EVENTS", kRight},
               {"SHARE", kRight},
               {"OF LIMIT", kRight},
               {"CLASS"}});
  for (const RankedKey& key : ranking.keys) {
    table.Add({KeyAsCell(key.key), std::to_string(key.partition), FormatMeasuredSize(key.bytes.value_or(0)),
               FormatCount(key.events.value_or(0)), FormatPercent(key.share), FormatPercent(ShareOfLimit(key, hub)),
               std::string(NameOf(key.key_class))});
  }
  return fmt::format("{} has {} and {} holding {}. The limit for one key is {}.\n\n{}", RankedPlace(hub, options),
                     Counted(ranking.key_count, "key"), Counted(ranking.events, hub.keys.table ? "row" : "event"),
                     FormatMeasuredSize(ranking.bytes), DescribeKeyLimit(hub), table.Render());
}

std::string RenderBusiest(const KeyRanking& ranking, const HubSettings& hub, const TopKeysOptions& options) {
  constexpr auto kRight = Table::Align::kRight;
  const bool reads = options.by == KeyMeasure::kReads;
  const bool cured = std::ranges::any_of(ranking.keys, [](const RankedKey& key) { return !DescribeCure(key).empty(); });
  Table table({{"KEY"},
               {"PARTITION", kRight},
               {"SHARE", kRight},
               {reads ? "READS" : "WRITES", kRight},
               {reads ? "OUT" : "IN", kRight},
               {"SIZE", kRight},
               {"CLASS"},
               {cured ? "CURE" : ""}});
  for (const RankedKey& key : ranking.keys) {
    table.Add({KeyAsCell(key.key), std::to_string(key.partition), FormatPercent(key.share), FormatRate(key.rate),
               FormatByteRate(reads ? key.rates.bytes_out : key.rates.bytes_in),
               key.bytes ? FormatMeasuredSize(*key.bytes) : "-", std::string(NameOf(key.key_class)),
               DescribeCure(key)});
  }
  return fmt::format("{} is being {} at {}.\n\n{}", RankedPlace(hub, options), reads ? "queried" : "written",
                     FormatRate(ranking.rate), table.Render());
}

}  // namespace

double ShareOfLimit(const RankedKey& key, const HubSettings& hub) {
  return static_cast<double>(key.bytes.value_or(0)) / static_cast<double>(hub.key_bytes_max.value_or(kKeyBytesDefault));
}

std::string RenderRanking(const KeyRanking& ranking, const HubSettings& hub, const TopKeysOptions& options) {
  if (options.by == KeyMeasure::kBytes) return RenderLargest(ranking, hub, options);
  return RenderBusiest(ranking, hub, options);
}

}  // namespace braid::cli
