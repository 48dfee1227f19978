// The consumer groups of a node: their names, their native members, which are not stored, and the checkpoints of
// those, which are. KafkaGroups has the members of Kafka's, and GroupDirectory adds what Event Hubs clients have done.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "broker/groups/answers.h"
#include "broker/groups/membership.h"
#include "broker/hub/hubs.h"

namespace braid {

inline constexpr std::size_t kGroupsMax = 20'000;              // A group counts once for each hub that it reads.
inline constexpr std::size_t kGroupPartitionsMax = 1'000'000;  // The partitions of all those, added up.
inline constexpr std::size_t kMembersMax = 2'048;              // In one group.
inline constexpr std::size_t kClientNameBytesMax = 256;

inline constexpr std::string_view kDefaultGroup = "$Default";  // Every hub has it.

// Expires when the connection that a request came on closes.
using CallerPresence = std::weak_ptr<const void>;

struct HeartbeatRequest {
  std::string member;
  std::uint64_t version = 0;
  Duration wait{};
  std::vector<Grant> release;
  std::optional<CallerPresence> caller;
};

struct CommitRequest {
  std::string member;
  std::optional<std::uint64_t> number;  // Grows with each of the member's commits, so that a late one undoes nothing.
  std::vector<Grant> grants;            // For each partition of `checkpoints`.
  Checkpoints checkpoints;
};

struct Assignment {
  std::uint64_t version = 0;
  Membership::Share share;
  Checkpoints checkpoints;  // Of the partitions held.
};

// The retained events from the checkpoint on. A Kafka client may commit one that is past the end.
inline std::int64_t LagOf(const LogBounds& bounds, Sequence checkpoint) {
  return bounds.next - std::clamp(checkpoint, bounds.first, bounds.next);
}

// What a group's lag is counted from.
enum class GroupSource : std::uint8_t { kNone, kNative, kBlob, kDelivered, kKafka };
inline constexpr auto kGroupSourceNames =
    std::to_array<std::string_view>({"none", "native", "blob", "delivered", "kafka"});
inline std::string_view NameOf(GroupSource source) { return kGroupSourceNames.at(static_cast<std::size_t>(source)); }

struct GroupPositions {
  GroupSource source = GroupSource::kNone;
  bool held = false;  // See Groups::Hold().
  std::size_t members = 0;
  std::vector<Sequence> checkpoints;  // By partition, and 0 where it has none.
};

struct GroupReport {
  struct Partition {
    std::optional<Checkpoint> checkpoint;
    std::optional<Sequence> delivered;  // The next that an AMQP receiver would be sent.
    LogBounds bounds;
    std::int64_t lag = 0;
    std::string holder;
  };
  std::string name;
  GroupSource source = GroupSource::kNone;
  std::map<std::string, std::string> clients;  // By member id.
  std::vector<Partition> partitions;
};

// A group of one hub that has checkpoints or members, or was declared.
struct GroupUse {
  HubId hub{};
  std::string hub_name;
  std::string name;
  std::size_t native_members = 0;
  std::optional<std::string> kafka;  // The protocol type, if a Kafka client made its latest commit.
};

using HubCheckpoints = std::map<std::shared_ptr<Hub>, Checkpoints>;
using GroupFilter = absl::FunctionRef<bool(std::string_view name)>;
using HubStatuses = std::map<HubId, absl::Status>;

// A name matches in any case, and a group keeps the spelling that it was declared or first used with.
// Safe to call from any thread, and only Load() waits for the disk.
// A member's commit takes effect when it is accepted, so that a partition's next holder starts from it, and is answered
// once it is durable. A reset or deletion takes effect only then.
class Groups {
 public:
  struct Options {
    std::function<SteadyTime()> clock = std::chrono::steady_clock::now;
    std::function<void(const std::string&)> warn = [](const std::string&) {};
    bool auto_create = true;  // Whether using a group makes it.
  };

  Groups(Catalog& catalog, const Ownership& ownership, Options options);

  // Also pulls back any checkpoint that is past the end of a log that lost its tail.
  absl::Status Load(const Hubs& hubs);
  // In a cluster, these two stand for Load(). A node has only the groups that it serves.
  absl::Status Adopt(const Hubs& hubs, GroupFilter wanted);
  void Abandon(GroupFilter lost);
  absl::Status CheckOwned(std::string_view name) const { return ownership_.OwnerOf(name).CheckLocal(); }
  // Expires members and answers heartbeats whose wait is over. Call it several times a second.
  void Tick();
  // No heartbeat waits from now on, so that connections can close.
  void StopWaiting();
  void ForgetHub(HubId hub);

  // Stores the group, which then exists until it is deleted. Gives false if that had been done already.
  void Declare(const Hub& hub, const std::string& name, Callback<absl::StatusOr<bool>> done);
  // For a consumer that is no member: keeps the group until it is deleted or the broker stops. With `stored`, something
  // of the group's was found on disk, so it exists whatever the settings and limits are.
  absl::Status Hold(const Hub& hub, const std::string& name, bool stored = false);

  // Returns the member's id.
  absl::StatusOr<std::string> Join(const Hub& hub, const std::string& name, const std::string& client,
                                   Duration session_timeout, std::optional<CallerPresence> caller);
  void Heartbeat(const Hub& hub, const std::string& name, HeartbeatRequest request,
                 Callback<absl::StatusOr<Assignment>> done);
  absl::Status Leave(const Hub& hub, const std::string& name, const std::string& member);
  void Commit(const Hub& hub, const std::string& name, const CommitRequest& request, Callback<absl::Status> done);

  // In order. The default group is among them only once it is in use.
  std::vector<std::string> Names(HubId hub) const;
  absl::StatusOr<GroupReport> Report(const Hub& hub, const std::string& name) const;
  // Much cheaper than a report. Empty if there is no such group.
  std::optional<GroupPositions> Positions(const Hub& hub, const std::string& name) const;
  // These two need a group without members. Reset() makes the group if there is none.
  void Reset(const Hub& hub, const std::string& name, const Checkpoints& checkpoints, Callback<absl::Status> done);
  void Delete(const Hub& hub, const std::string& name, Callback<absl::Status> done);

  // The rest are for KafkaGroups, and take a name only as it is spelled. Their callbacks never run inside them.
  // Native members, resets and deletions are kept out from this call until the next.
  absl::Status SetKafkaMembers(const Hub& hub, const std::string& name, std::size_t members);
  void ClearKafkaMembers(const GroupKey& key);
  // Stores those of all the hubs that accept them in one transaction. Returns whether any did.
  bool CommitForKafka(const std::string& name, const std::string& protocol_type, const HubCheckpoints& offsets,
                      Callback<HubStatuses> done);
  void RemoveCheckpoints(const std::string& name, const HubCheckpoints& offsets, Callback<HubStatuses> done);
  Checkpoints CheckpointsOf(const GroupKey& key) const;
  // In every hub, and in any case.
  std::vector<GroupUse> UsesOf(const std::string& name) const;
  std::vector<GroupUse> AllUses() const;

 private:
  struct Contact {
    std::optional<CallerPresence> caller;
    Callback<absl::StatusOr<Assignment>> waiting;  // A heartbeat that has not been answered,
    std::uint64_t version = 0;                     // the version that it knew,
    SteadyTime answer_by;                          // and the end of its wait.
    std::uint64_t last_commit = 0;
  };
  struct Group {
    std::string title;  // For messages.
    std::string hub_name;
    std::uint32_t partitions = 0;
    bool changing = false;  // A declaration, reset or deletion is being stored.
    bool declared = false;
    bool held = false;
    Checkpoints checkpoints;
    std::optional<Membership> membership;  // While there are members.
    std::map<std::string, Contact> contacts;
    std::size_t kafka_members = 0;   // Never beside native ones.
    std::optional<KafkaMark> kafka;  // If a Kafka client made the latest commit.
  };
  using GroupMap = std::map<GroupKey, Group>;
  using Locked = AnsweringLock;

  GroupKey KeyOf(HubId hub, const std::string& name) const;
  absl::Status Unknown(const Hub& hub, const std::string& name) const;
  absl::StatusOr<GroupMap::iterator> FindOrAdd(const Hub& hub, const std::string& name, bool may_create);
  absl::StatusOr<GroupMap::iterator> FindMember(const Hub& hub, const std::string& name, const std::string& member);
  GroupMap::iterator Add(const Hub& hub, const std::string& name);
  void Remove(GroupMap::iterator group);
  void Forget(Locked& locked, GroupMap::iterator group);
  absl::Status HoldElsewhere(const Hub& hub, const std::string& name) const;
  absl::StatusOr<GroupMap::iterator> FindOrAddForKafka(const Hub& hub, const std::string& name);
  absl::Status PullBack(const Hub& hub, GroupMap::iterator place);
  void DropKafkaMark(const GroupKey& key, Group& group);
  static void AddUse(std::vector<GroupUse>& uses, const GroupMap::value_type& entry);
  static GroupSource SourceOf(const Group& group);
  static absl::Status CheckOpenToKafka(const Group& group);
  static absl::Status CheckCommitter(const Group& group, const CommitRequest& request);
  static absl::Status CheckIdle(const Group& group);
  static void Answer(Locked& locked, const Group& group, const std::string& member, Contact& contact);
  // Answers the heartbeats that are due, and drops what a group without members no longer needs.
  void AfterChange(Locked& locked, GroupMap::iterator group);
  // Keeps members out until the returned callback says how storing went. If it succeeded, applies `change`.
  Callback<absl::Status> BeginChange(GroupMap::iterator group, absl::AnyInvocable<void(Group&)> change,
                                     Callback<absl::Status> done);

  Catalog& catalog_;
  const Ownership& ownership_;
  const Options options_;

  mutable std::mutex mutex_;
  bool stopping_ = false;
  GroupMap groups_;
  std::map<GroupKey, std::string> spellings_;  // By the name in lower case.
  std::set<std::pair<std::string, GroupKey>> by_lower_name_;
  std::size_t group_partitions_ = 0;
  std::set<GroupKey> with_members_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace braid
