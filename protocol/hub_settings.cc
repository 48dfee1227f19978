#include "protocol/hub_settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

// In the order of their enums.
constexpr auto kDurabilityNames = std::to_array<std::string_view>({"durable", "buffered"});
constexpr auto kPartitionerNames = std::to_array<std::string_view>({"eventhubs", "murmur2", "crc32"});
constexpr auto kCompressionNames = std::to_array<std::string_view>({"none", "gzip", "snappy", "lz4", "zstd"});

constexpr Duration kRetentionMin = std::chrono::seconds(1);
constexpr std::uint64_t kRetentionBytesMin = 1000;

template <typename Enum>
absl::StatusOr<Enum> ParseChoice(std::string_view what, std::string_view name,
                                 std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return Error(ErrorCode::kInvalidArgument, "{} is not a {} ({}){}", Quote(name), what, fmt::join(names, ", "),
               DidYouMean(name, names));
}

template <typename T>
absl::StatusOr<std::optional<T>> ParseOrNone(std::string_view text, absl::StatusOr<T> (*parse)(std::string_view)) {
  if (text == "none") return std::optional<T>();
  const absl::StatusOr<T> value = parse(text);
  if (!value.ok()) return Error(ErrorCode::kInvalidArgument, "{}, or none for no limit", MessageOf(value.status()));
  return std::optional<T>(*value);
}

}  // namespace

std::string_view NameOf(Durability durability) { return kDurabilityNames.at(static_cast<std::size_t>(durability)); }
std::string_view NameOf(Partitioner partitioner) { return kPartitionerNames.at(static_cast<std::size_t>(partitioner)); }
std::string_view NameOf(Compression compression) { return kCompressionNames.at(static_cast<std::size_t>(compression)); }

absl::StatusOr<Durability> ParseDurability(std::string_view name) {
  return ParseChoice<Durability>("durability", name, kDurabilityNames);
}

absl::StatusOr<Partitioner> ParsePartitioner(std::string_view name) {
  return ParseChoice<Partitioner>("partitioner", name, kPartitionerNames);
}

absl::StatusOr<Compression> ParseCompression(std::string_view name) {
  return ParseChoice<Compression>("compression", name, kCompressionNames);
}

absl::StatusOr<std::optional<Duration>> ParseRetention(std::string_view text) {
  return ParseOrNone(text, ParseDuration);
}

absl::StatusOr<std::optional<std::uint64_t>> ParseRetentionBytes(std::string_view text) {
  return ParseOrNone(text, ParseSize);
}

absl::Status CheckHubName(std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (name == "." || name == "..") {
    return Error(ErrorCode::kInvalidArgument, "{} cannot name a hub: '.' and '..' are reserved", Quote(name));
  }
  if (name.empty() || name.size() > kNameBytesMax || !std::ranges::all_of(name, allowed)) {
    return Error(ErrorCode::kInvalidArgument, "{} cannot name a hub: use 1 to {} letters, digits, '.', '_' or '-'",
                 Quote(name), kNameBytesMax);
  }
  return absl::OkStatus();
}

absl::Status CheckGroupName(std::string_view name) {
  if (name.empty() || name.size() > kNameBytesMax || Printable(name) != name) {
    return Error(ErrorCode::kInvalidArgument,
                 "{} cannot name a group: use 1 to {} bytes of UTF-8 text without control characters", Quote(name),
                 kNameBytesMax);
  }
  return absl::OkStatus();
}

absl::Status CheckHubSettings(const HubSettings& settings, const Limits& limits) {
  BRAID_RETURN_IF_ERROR(CheckHubName(settings.name));
  if (settings.partitions == 0 || settings.partitions > limits.partitions_max) {
    return Error(settings.partitions == 0 ? ErrorCode::kInvalidArgument : ErrorCode::kLimitExceeded,
                 "hub '{}' cannot have {} partitions: the range is 1 to {} (limits.partitions_max)", settings.name,
                 settings.partitions, limits.partitions_max);
  }
  if (settings.retention && *settings.retention < kRetentionMin) {
    return Error(ErrorCode::kInvalidArgument, "hub '{}' cannot have a retention of {}: use {} or more, or none",
                 settings.name, FormatDuration(*settings.retention), FormatDuration(kRetentionMin));
  }
  if (settings.retention_bytes && *settings.retention_bytes < kRetentionBytesMin) {
    return Error(ErrorCode::kInvalidArgument, "hub '{}' cannot retain only {} a partition: use {} or more, or none",
                 settings.name, FormatSize(*settings.retention_bytes), FormatSize(kRetentionBytesMin));
  }
  if (settings.description.size() > kDescriptionBytesMax) {
    return Error(ErrorCode::kLimitExceeded, "the description of hub '{}' is {} bytes, over the limit of {}",
                 settings.name, settings.description.size(), FormatSize(kDescriptionBytesMax));
  }
  if (!IsUtf8(settings.description)) {
    return Error(ErrorCode::kInvalidArgument, "the description of hub '{}' is not UTF-8 text", settings.name);
  }
  return absl::OkStatus();
}

json::object HubSettingsToJson(const HubSettings& settings) {
  json::object object{{"name", settings.name},
                      {"partition_count", settings.partitions},
                      {"partitioner", NameOf(settings.partitioner)},
                      {"retention_ms", nullptr},
                      {"retention_bytes", nullptr},
                      {"durability", NameOf(settings.durability)},
                      {"description", settings.description}};
  if (settings.retention) object["retention_ms"] = settings.retention->count();
  if (settings.retention_bytes) object["retention_bytes"] = *settings.retention_bytes;
  return object;
}

absl::StatusOr<HubSettings> HubSettingsFromJson(JsonFields fields, HubSettings base) {
  base.name = fields.String("name", base.name);
  base.partitions = fields.Integer<std::uint32_t>("partition_count", base.partitions);
  base.description = fields.String("description", base.description);
  if (fields.IsNull("retention_ms")) base.retention.reset();
  if (fields.Has("retention_ms")) base.retention = Duration(fields.InRange("retention_ms", 0, kDurationMax.count()));
  if (fields.IsNull("retention_bytes")) base.retention_bytes.reset();
  if (fields.Has("retention_bytes")) base.retention_bytes = fields.Integer<std::uint64_t>("retention_bytes");
  const std::string partitioner = fields.String("partitioner", NameOf(base.partitioner));
  const std::string durability = fields.String("durability", NameOf(base.durability));
  BRAID_RETURN_IF_ERROR(fields.status());
  BRAID_ASSIGN_OR_RETURN(base.partitioner, ParsePartitioner(partitioner));
  BRAID_ASSIGN_OR_RETURN(base.durability, ParseDurability(durability));
  return base;
}

}  // namespace braid
