#include "broker/kafka/topic_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid::kafka {
namespace {

constexpr const char* kPolicy = "cleanup.policy";
constexpr const char* kRetention = "retention.ms";
constexpr const char* kRetentionBytes = "retention.bytes";
constexpr const char* kCompactionLag = "min.compaction.lag.ms";
constexpr const char* kTombstoneRetention = "delete.retention.ms";
constexpr const char* kMessageBytes = "max.message.bytes";
constexpr std::string_view kLongMax = "9223372036854775807";
constexpr std::size_t kConfigValueBytesMax = 256;

struct KnownConfig {
  std::string_view name;
  ConfigType type;
  std::string_view usual;
  std::int64_t min = 0;      // Of a number.
  std::string_view choices;  // For it, or for a list's items, if it may not be just anything.
};

// Kafka 4's names and defaults. Only the six with names above have an effect.
constexpr auto kKnownConfigs = std::to_array<KnownConfig>({
    {kPolicy, ConfigType::kList, "delete", 0, "compact,delete"},
    {"compression.gzip.level", ConfigType::kInt, "-1", -1},
    {"compression.lz4.level", ConfigType::kInt, "9", 1},
    {"compression.type", ConfigType::kString, "producer", 0, "producer,uncompressed,gzip,snappy,lz4,zstd"},
    {"compression.zstd.level", ConfigType::kInt, "3", -131072},
    {kTombstoneRetention, ConfigType::kLong, "86400000"},
    {"file.delete.delay.ms", ConfigType::kLong, "60000"},
    {"flush.messages", ConfigType::kLong, kLongMax, 1},
    {"flush.ms", ConfigType::kLong, kLongMax},
    {"follower.replication.throttled.replicas", ConfigType::kList, ""},
    {"index.interval.bytes", ConfigType::kInt, "4096"},
    {"leader.replication.throttled.replicas", ConfigType::kList, ""},
    {"local.retention.bytes", ConfigType::kLong, "-2", -2},
    {"local.retention.ms", ConfigType::kLong, "-2", -2},
    {"max.compaction.lag.ms", ConfigType::kLong, kLongMax, 1},
    {kMessageBytes, ConfigType::kInt, ""},  // By default, the limit in force.
    {"message.timestamp.after.max.ms", ConfigType::kLong, kLongMax},
    {"message.timestamp.before.max.ms", ConfigType::kLong, kLongMax},
    {"message.timestamp.type", ConfigType::kString, "CreateTime", 0, "CreateTime"},
    {"min.cleanable.dirty.ratio", ConfigType::kDouble, "0.5"},
    {kCompactionLag, ConfigType::kLong, "0"},
    {"min.insync.replicas", ConfigType::kInt, "1", 1},
    {"preallocate", ConfigType::kBoolean, "false"},
    {"remote.storage.enable", ConfigType::kBoolean, "false", 0, "false"},
    {kRetentionBytes, ConfigType::kLong, "-1", INT64_MIN},
    {kRetention, ConfigType::kLong, "604800000", -1},
    {"segment.bytes", ConfigType::kInt, "1073741824", 14},
    {"segment.index.bytes", ConfigType::kInt, "10485760", 4},
    {"segment.jitter.ms", ConfigType::kLong, "0"},
    {"segment.ms", ConfigType::kLong, "604800000", 1},
    {"unclean.leader.election.enable", ConfigType::kBoolean, "false"},
});

const KnownConfig* FindKnownConfig(std::string_view name) {
  const auto* found = std::ranges::find(kKnownConfigs, name, &KnownConfig::name);
  return found == kKnownConfigs.end() ? nullptr : found;
}

std::string ValueIn(const ConfigMap& configs, const std::string& name) {
  const auto found = configs.find(name);
  return found == configs.end() ? std::string(FindKnownConfig(name)->usual) : found->second;
}

std::int64_t NumberIn(const ConfigMap& configs, const std::string& name) {
  std::int64_t number = 0;
  return absl::SimpleAtoi(ValueIn(configs, name), &number) ? number : 0;
}

bool Lists(std::string_view list, std::string_view item) { return std::ranges::count(ItemsOf(list), item) != 0; }

// Empty if the value will do.
std::string WantedOf(const KnownConfig& config, const std::string& value) {
  const auto chosen = [&](const std::string& item) { return config.choices.empty() || Lists(config.choices, item); };
  std::int64_t number = 0;
  double fraction = 0;
  switch (config.type) {
    case ConfigType::kBoolean:
      if (!config.choices.empty()) return chosen(absl::AsciiStrToLower(value)) ? "" : std::string(config.choices);
      return Lists("true,false", absl::AsciiStrToLower(value)) ? "" : "true or false";
    case ConfigType::kInt:
    case ConfigType::kLong: {
      const std::int64_t max = config.type == ConfigType::kInt ? INT32_MAX : INT64_MAX;
      const bool fits = absl::SimpleAtoi(value, &number) && number >= config.min && number <= max;
      return fits ? "" : fmt::format("a whole number from {} to {}", config.min, max);
    }
    case ConfigType::kDouble:
      return absl::SimpleAtod(value, &fraction) && fraction >= 0 && fraction <= 1 ? "" : "a number from 0 to 1";
    case ConfigType::kString:
      return chosen(value) ? "" : fmt::format("one of: {}", config.choices);
    case ConfigType::kList:
      break;
  }
  return std::ranges::all_of(ItemsOf(value), chosen) ? "" : fmt::format("any of: {}", config.choices);
}

absl::Status CheckConfig(const std::string& name, const std::string& value) {
  const KnownConfig* config = FindKnownConfig(name);
  if (config == nullptr) {
    std::vector<std::string_view> names;
    std::ranges::transform(kKnownConfigs, std::back_inserter(names), &KnownConfig::name);
    return Error(ErrorCode::kInvalidArgument, "there is no topic config {}{}", Quote(name), DidYouMean(name, names));
  }
  const bool plain = value.size() <= kConfigValueBytesMax && Printable(value) == value;
  const std::string wanted =
      plain ? WantedOf(*config, value) : fmt::format("at most {} bytes of text", kConfigValueBytesMax);
  if (wanted.empty()) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument, "{} cannot be {}: use {}", name, Quote(value), wanted);
}

Duration DurationIn(const ConfigMap& configs, const std::string& name) {
  return std::min(Duration(NumberIn(configs, name)), kDurationMax);
}

// A limit below braid's least, such as the 0 with which people empty a topic, becomes that least.
void ApplyConfigs(const ConfigMap& configs, HubSettings& hub) {
  const std::string policy = ValueIn(configs, kPolicy);
  const Duration age = DurationIn(configs, kRetention);
  const std::int64_t bytes = NumberIn(configs, kRetentionBytes);
  hub.retention.reset();
  hub.retention_bytes.reset();
  hub.compact_after.reset();
  if (Lists(policy, "delete") && age.count() >= 0 && age < kDurationMax) hub.retention = std::max(age, kRetentionMin);
  if (Lists(policy, "delete") && bytes >= 0) hub.retention_bytes = std::max<std::uint64_t>(bytes, kRetentionBytesMin);
  if (Lists(policy, "compact")) hub.compact_after = DurationIn(configs, kCompactionLag);
  hub.tombstone_retention = DurationIn(configs, kTombstoneRetention);
}

// What was given stands as it was written, unless the hub has since been changed in another way.
ConfigMap ConfigsOf(const HubSettings& hub) {
  if (hub.keys.table)
    return {{kPolicy, "compact"}, {kCompactionLag, std::to_string(hub.retention.value_or(kDurationMax).count())}};
  ConfigMap configs = hub.kafka_config;
  const auto correct = [&](const char* name, const std::string& value, auto HubSettings::* setting) {
    HubSettings given = hub;
    ApplyConfigs(configs, given);
    if (given.*setting != hub.*setting) configs[name] = value;
  };
  const bool limited = hub.retention || hub.retention_bytes;
  if (const std::string policy = ValueIn(configs, kPolicy);
      Lists(policy, "compact") != hub.compact_after.has_value() || (limited && !Lists(policy, "delete"))) {
    configs[kPolicy] = "delete";
    if (hub.compact_after) configs[kPolicy] = limited ? "compact,delete" : "compact";
  }
  correct(kRetention, std::to_string(hub.retention.value_or(Duration(-1)).count()), &HubSettings::retention);
  correct(kRetentionBytes, hub.retention_bytes ? std::to_string(*hub.retention_bytes) : "-1",
          &HubSettings::retention_bytes);
  correct(kCompactionLag, std::to_string(hub.compact_after.value_or(Duration()).count()), &HubSettings::compact_after);
  correct(kTombstoneRetention, std::to_string(hub.tombstone_retention.count()), &HubSettings::tombstone_retention);
  return configs;
}

}  // namespace

std::vector<std::string> ItemsOf(std::string_view list) {
  std::vector<std::string> items = absl::StrSplit(ToAbsl(list), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

HubSettings NewTopic(std::string_view name) {
  return {.name = std::string(name), .partitioner = Partitioner::kMurmur2};
}

bool ExpiresEvents(const HubSettings& hub) {
  const std::string policy = ValueIn(ConfigsOf(hub), kPolicy);
  return Lists(policy, "delete") || !Lists(policy, "compact");
}

std::size_t BatchBytesMax(const HubSettings& hub) {
  return hub.kafka_config.contains(kMessageBytes) ? NumberIn(hub.kafka_config, kMessageBytes) : SIZE_MAX;
}

std::vector<ConfigEntry> DescribeTopic(const HubSettings& hub, const Limits& limits) {
  const ConfigMap configs = ConfigsOf(hub);
  std::vector<ConfigEntry> entries;
  for (const KnownConfig& known : kKnownConfigs) {
    const std::string name(known.name);
    ConfigEntry& entry = entries.emplace_back(known.name, known.type, ValueIn(configs, name), !configs.contains(name));
    if (entry.is_default && name == kMessageBytes) entry.value = std::to_string(limits.batch_bytes_max);
  }
  return entries;
}

absl::StatusOr<HubSettings> ConfigureTopic(HubSettings hub, const ConfigMap& configs) {
  if (hub.keys.table) {
    return Error(ErrorCode::kInvalidArgument, "hub '{0}' is a table; change it with 'braid hub update {0}'", hub.name);
  }
  for (const auto& [name, value] : configs) BRAID_RETURN_IF_ERROR(CheckConfig(name, value));
  ApplyConfigs(configs, hub);
  hub.kafka_config = configs;
  for (auto& [name, value] : hub.kafka_config) {
    if (FindKnownConfig(name)->type == ConfigType::kList) value = absl::StrJoin(ItemsOf(value), ",");
  }
  return hub;
}

}  // namespace braid::kafka
