// braid keys top: a hub's largest keys.
#include <absl/strings/escaping.h>

#include "cli/commands.h"
#include "cli/input/json_text.h"
#include "cli/manage/admin.h"
#include "cli/manage/hub_report.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

constexpr std::int64_t kTopKeysMax = 10'000;

double ShareOfLimit(const RankedKey& key, const HubSettings& hub) {
  return static_cast<double>(key.bytes) / static_cast<double>(hub.key_bytes_max.value_or(kKeyBytesDefault));
}

std::string RankedKeyAsJson(const RankedKey& key, const HubSettings& hub) {
  const bool is_text = IsUtf8(key.key);
  return fmt::format(R"({{"{}":{},"partition":{},"bytes":{},"events":{},"share":{},"limit_share":{}}})"
                     "\n",
                     is_text ? "key" : "key_base64", AsJsonString(is_text ? key.key : absl::Base64Escape(key.key)),
                     key.partition, key.bytes, key.events, AsJsonDecimal(key.share),
                     AsJsonDecimal(ShareOfLimit(key, hub)));
}

// A column hides spaces at the ends. A key with quotes of its own must not pass for one that was quoted here.
std::string KeyAsCell(const std::string& key) {
  const bool plain = !key.empty() && !key.starts_with(' ') && !key.ends_with(' ') && !key.starts_with('\'');
  return plain ? key : fmt::format("'{}'", key);
}

std::string RenderRanking(const KeyRanking& ranking, const HubSettings& hub, std::optional<PartitionId> partition) {
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"KEY"},
               {"PARTITION", kRight},
               {"SIZE", kRight},
               {hub.keys.table ? "ROWS" : "EVENTS", kRight},
               {"SHARE", kRight},
               {"OF LIMIT", kRight}});
  const auto percent = [](double share) { return fmt::format("{:.1f}%", share * 100); };
  for (const RankedKey& key : ranking.keys) {
    table.Add({KeyAsCell(key.key), std::to_string(key.partition), FormatSize(key.bytes), FormatCount(key.events),
               percent(key.share), percent(ShareOfLimit(key, hub))});
  }
  std::string counts = Counted(ranking.key_count, "key");
  if (ranking.events) counts += " and " + Counted(*ranking.events, hub.keys.table ? "row" : "event");
  return fmt::format("{} {} has {} holding {}. The limit for one key is {}.\n\n{}",
                     partition ? fmt::format("Partition {} of hub", *partition) : "Hub", Quote(hub.name), counts,
                     FormatSize(ranking.bytes), DescribeKeyLimit(hub), table.Render());
}

absl::Status ListTopKeys(Arguments& arguments) {
  const std::string name = HubNameFrom(arguments);
  arguments.Choice("--by", {"bytes"});
  TopKeysOptions options{.partition = PartitionFrom(arguments)};
  options.limit = static_cast<std::uint32_t>(arguments.Integer("--limit", 1, kTopKeysMax).value_or(options.limit));
  BRAID_ASSIGN_OR_RETURN(const Admin admin, ConnectAdmin(arguments));
  BRAID_ASSIGN_OR_RETURN(const HubInfo hub, WithAdvice(admin.ShowHub(name), name));
  BRAID_ASSIGN_OR_RETURN(const KeyRanking ranking, admin.TopKeys(name, options));
  if (arguments.json()) {
    for (const RankedKey& key : ranking.keys) BRAID_RETURN_IF_ERROR(Print(RankedKeyAsJson(key, hub.settings)));
    return absl::OkStatus();
  }
  if (!ranking.keys.empty()) return Print(RenderRanking(ranking, hub.settings, options.partition));
  Say(fmt::format("hub {} has no keys{}", Quote(name), options.partition ? " in that partition" : ""));
  return absl::OkStatus();
}

}  // namespace

Command KeysTopCommand() {
  return {.name = "top",
          .summary = "List a hub's largest keys",
          .options = {HubOperand(),
                      {"--by", "MEASURE", "What to rank by: bytes (the default)"},
                      {"--limit", "N", "How many keys to list (10)"},
                      {"--partition", "N", "Look only at this partition"}},
          .examples = {{"See which keys are nearest their limit", "braid keys top orders --by bytes"}},
          .run = ListTopKeys};
}

}  // namespace braid::cli
