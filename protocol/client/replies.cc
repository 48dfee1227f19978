#include "protocol/client/replies.h"

#include <absl/strings/escaping.h>

#include "protocol/hub_settings.h"
#include "protocol/units.h"

namespace braid::sdk {

std::optional<Sequence> ReadOptionalSequence(JsonFields& fields, std::string_view name) {
  if (!fields.Has(name)) return std::nullopt;
  return fields.Integer<Sequence>(name);
}

absl::StatusOr<HubInfo> ReadHub(JsonFields fields) {
  HubInfo hub{.id = HubId{fields.Integer<std::uint64_t>("id")},
              .events = fields.Integer<std::uint64_t>("events", 0),
              .bytes = fields.Integer<std::uint64_t>("bytes", 0)};
  fields.InRange("partition_count", 1, kPartitionsCeiling);
  BRAID_ASSIGN_OR_RETURN(hub.settings, HubSettingsFromJson(fields));
  BRAID_ASSIGN_OR_RETURN(hub.created, ParseTime(fields.String("created")));
  if (!fields.Has("partitions")) return hub;
  for (JsonFields partition : fields.Objects("partitions")) {
    hub.partitions.push_back({.id = partition.Integer<PartitionId>("id"),
                              .first = partition.Integer<Sequence>("first"),
                              .next = partition.Integer<Sequence>("next"),
                              .bytes = partition.Integer<std::uint64_t>("bytes"),
                              .indexed = ReadOptionalSequence(partition, "indexed"),
                              .compacted = partition.Integer<Sequence>("compacted", 0)});
    if (partition.Has("damaged")) hub.partitions.back().damaged = partition.Integer<std::uint64_t>("damaged");
  }
  return hub;
}

absl::StatusOr<std::vector<HubInfo>> ReadHubList(JsonFields fields) {
  std::vector<HubInfo> hubs;
  for (const JsonFields& hub : fields.Objects("hubs")) {
    BRAID_ASSIGN_OR_RETURN(hubs.emplace_back(), ReadHub(hub));
  }
  return hubs;
}

absl::StatusOr<std::vector<PartitionSequence>> ReadSeek(JsonFields fields) {
  std::vector<PartitionSequence> found;
  for (JsonFields entry : fields.Objects("partitions")) {
    found.push_back({entry.Integer<PartitionId>("partition"), entry.Integer<Sequence>("sequence")});
  }
  return found;
}

absl::StatusOr<KeyRanking> ReadKeyRanking(JsonFields fields) {
  KeyRanking ranking{.key_count = fields.Integer<std::uint64_t>("key_count"),
                     .bytes = fields.Integer<std::uint64_t>("bytes")};
  if (fields.Has("events")) ranking.events = fields.Integer<std::uint64_t>("events");
  for (JsonFields entry : fields.Objects("keys")) {
    RankedKey ranked{.partition = entry.Integer<PartitionId>("partition"),
                     .bytes = entry.Integer<std::uint64_t>("bytes"),
                     .events = entry.Integer<std::uint64_t>("events")};
    if (const json::value* share = entry.object().if_contains("share"); share != nullptr && share->is_number()) {
      ranked.share = share->to_number<double>();
    }
    if (!entry.Has("key_base64")) {
      ranked.key = entry.String("key");
    } else if (!absl::Base64Unescape(entry.String("key_base64"), &ranked.key)) {
      return Error(ErrorCode::kMalformed, "a key_base64 is not base64");
    }
    ranking.keys.push_back(std::move(ranked));
  }
  return ranking;
}

absl::StatusOr<std::vector<GroupSummary>> ReadGroupList(JsonFields fields) {
  std::vector<GroupSummary> groups;
  for (JsonFields group : fields.Objects("groups")) {
    groups.push_back(
        {group.String("name"), group.Integer<std::uint32_t>("members"), group.Integer<std::uint64_t>("lag")});
  }
  return groups;
}

absl::StatusOr<GroupInfo> ReadGroup(JsonFields fields) {
  GroupInfo group{.name = fields.String("name")};
  for (JsonFields member : fields.Objects("members")) {
    group.members.push_back({member.String("id"), member.String("client", "")});
  }
  for (JsonFields entry : fields.Objects("partitions")) {
    group.partitions.push_back({.partition = entry.Integer<PartitionId>("partition"),
                                .checkpoint = ReadOptionalSequence(entry, "checkpoint"),
                                .metadata = entry.String("metadata", ""),
                                .first = entry.Integer<Sequence>("first"),
                                .next = entry.Integer<Sequence>("next"),
                                .lag = entry.Integer<std::uint64_t>("lag")});
    if (entry.Has("owner")) group.partitions.back().owner = entry.String("owner");
  }
  return group;
}

absl::StatusOr<std::vector<CheckpointChange>> ReadReset(JsonFields fields) {
  std::vector<CheckpointChange> changes;
  for (JsonFields entry : fields.Objects("partitions")) {
    changes.push_back({entry.Integer<PartitionId>("partition"), ReadOptionalSequence(entry, "previous"),
                       entry.Integer<Sequence>("checkpoint")});
  }
  return changes;
}

}  // namespace braid::sdk
