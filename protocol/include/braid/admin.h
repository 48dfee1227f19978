// Managing hubs and consumer groups.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "braid/connection.h"
#include "braid/error.h"
#include "braid/position.h"
#include "braid/types.h"

namespace braid {

struct PartitionInfo {
  PartitionId id = 0;
  Sequence first = 0;  // The earliest retained event.
  Sequence next = 0;   // What the next event will get.
  std::uint64_t bytes = 0;
  std::optional<Sequence> indexed;  // How far the key index has come. Empty if it is off.
  Sequence compacted = 0;           // Before this, a table's log has only its live rows.
  // How many sequences the key index had to leave out, because the log is damaged there. Empty if it is off.
  std::optional<std::uint64_t> damaged;
};

struct HubInfo {
  HubId id{};
  HubSettings settings;
  Timestamp created;
  std::uint64_t events = 0;
  std::uint64_t bytes = 0;
  std::vector<PartitionInfo> partitions;  // Empty in a list of hubs.
};

// What is left empty stays as it is.
struct HubUpdate {
  // To remove a limit, give an empty inner value: `update.retention.emplace()`.
  std::optional<std::optional<Duration>> retention;
  std::optional<std::optional<std::uint64_t>> retention_bytes;
  std::optional<Durability> durability;
  std::optional<std::string> description;
  std::optional<bool> index;
  std::optional<std::optional<std::uint64_t>> key_bytes_max;  // An empty inner value means the default.
};

struct TopKeysOptions {
  std::uint32_t limit = 10;              // At most 10,000.
  std::optional<PartitionId> partition;  // Empty for all.
};

struct RankedKey {
  std::string key;
  PartitionId partition = 0;
  std::uint64_t bytes = 0;
  std::uint64_t events = 0;  // On a table, rows.
  double share = 0;          // Of KeyRanking::bytes, from 0 to 1.
};

struct KeyRanking {
  std::vector<RankedKey> keys;  // Largest first.
  // Of all keys, listed or not.
  std::uint64_t key_count = 0;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> events;  // On a table, rows. Empty if the broker does not say.
};

struct PartitionSequence {
  PartitionId partition = 0;
  Sequence sequence = 0;

  friend bool operator==(const PartitionSequence&, const PartitionSequence&) = default;
};

struct GroupSummary {
  std::string name;
  std::uint32_t members = 0;
  std::uint64_t lag = 0;
};

struct GroupMember {
  std::string id;
  std::string client;
};

struct GroupPartition {
  PartitionId partition = 0;
  std::optional<Sequence> checkpoint;  // The next sequence to read.
  std::string metadata;
  Sequence first = 0;
  Sequence next = 0;
  std::uint64_t lag = 0;
  std::optional<std::string> owner;  // A member's id.
};

struct GroupInfo {
  std::string name;
  std::vector<GroupMember> members;
  std::vector<GroupPartition> partitions;
};

struct ResetOptions {
  std::optional<PartitionId> partition;  // Empty for all.
  bool dry_run = false;
};

struct CheckpointChange {
  PartitionId partition = 0;
  std::optional<Sequence> previous;
  Sequence checkpoint = 0;
};

namespace sdk {
class Client;
}

// Calls block, and are safe from any thread. A call that loses its connection fails with a retriable error and is not
// repeated, since it may have taken effect. The next call connects again.
class Admin {
 public:
  static absl::StatusOr<Admin> Connect(const ConnectionOptions& options = {});

  absl::StatusOr<HubInfo> CreateHub(const HubSettings& settings) const;
  absl::StatusOr<std::vector<HubInfo>> ListHubs() const;
  absl::StatusOr<HubInfo> ShowHub(std::string_view hub) const;
  absl::StatusOr<HubInfo> UpdateHub(std::string_view hub, const HubUpdate& update) const;
  absl::Status DeleteHub(std::string_view hub) const;
  // For one partition or all: the first event enqueued at or after `time`, or the end.
  absl::StatusOr<std::vector<PartitionSequence>> SeekHub(std::string_view hub, Timestamp time,
                                                         std::optional<PartitionId> partition = {}) const;
  // The keys that hold the most bytes.
  absl::StatusOr<KeyRanking> TopKeys(std::string_view hub, const TopKeysOptions& options = {}) const;

  absl::StatusOr<std::vector<GroupSummary>> ListGroups(std::string_view hub) const;
  absl::StatusOr<GroupInfo> ShowGroup(std::string_view hub, std::string_view group) const;
  // These two need a group without members.
  absl::StatusOr<std::vector<CheckpointChange>> ResetGroup(std::string_view hub, std::string_view group, Position to,
                                                           const ResetOptions& options = {}) const;
  absl::Status DeleteGroup(std::string_view hub, std::string_view group) const;

  // Any control call of docs/protocol.md. `arguments` is a JSON object, and the result is the broker's own reply.
  absl::StatusOr<std::string> Call(std::string_view name, std::string_view arguments = "{}") const;

 private:
  explicit Admin(std::shared_ptr<sdk::Client> client) : client_(std::move(client)) {}

  std::shared_ptr<sdk::Client> client_;
};

}  // namespace braid
