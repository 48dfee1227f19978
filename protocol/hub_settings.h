// A hub's settings as words and as JSON, and the rules that they must meet.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string_view>

#include "braid/types.h"
#include "protocol/json.h"
#include "protocol/limits.h"

namespace braid {

std::string_view NameOf(Durability durability);
std::string_view NameOf(Partitioner partitioner);
std::string_view NameOf(Compression compression);
absl::StatusOr<Durability> ParseDurability(std::string_view name);
absl::StatusOr<Partitioner> ParsePartitioner(std::string_view name);
absl::StatusOr<Compression> ParseCompression(std::string_view name);

// A duration or a size, or "none" for no limit.
absl::StatusOr<std::optional<Duration>> ParseRetention(std::string_view text);
absl::StatusOr<std::optional<std::uint64_t>> ParseRetentionBytes(std::string_view text);

absl::Status CheckHubName(std::string_view name);
absl::Status CheckGroupName(std::string_view name);
absl::Status CheckHubSettings(const HubSettings& settings, const Limits& limits);

json::object HubSettingsToJson(const HubSettings& settings);
// `base` with the settings that `fields` has. A null retention means none. Other fields are ignored.
absl::StatusOr<HubSettings> HubSettingsFromJson(JsonFields fields, HubSettings base = {});

}  // namespace braid
