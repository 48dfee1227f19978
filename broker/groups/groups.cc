#include "broker/groups/groups.h"

#include <algorithm>
#include <utility>

#include "broker/groups/groups_internal.h"
#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid {
namespace {

absl::Status UnknownMember(const std::string& title, const std::string& member) {
  return Error(ErrorCode::kUnknownMember, "{} has no member {}: it left or timed out, or the broker restarted", title,
               Quote(member));
}

// Kafka clients may commit a negative offset, which stands for none.
bool IsPosition(const Checkpoint& checkpoint) { return checkpoint.sequence >= 0; }

void Overlay(Checkpoints& kept, const Checkpoints& changed) {
  for (const auto& [partition, checkpoint] : changed) kept[partition] = checkpoint;
}

absl::Status CheckCheckpoints(const Hub& hub, const Checkpoints& checkpoints) {
  for (const auto& [partition, checkpoint] : checkpoints) {
    BRAID_RETURN_IF_ERROR(hub.CheckPartition(partition));
    if (const Sequence next = hub.log(partition).bounds().next; checkpoint.sequence > next) {
      return MakeError({.code = ErrorCode::kPositionAhead, .resume = next},
                       fmt::format("checkpoint {} is past the end of partition {} of hub '{}', which is {}",
                                   checkpoint.sequence, partition, hub.name(), next));
    }
    if (checkpoint.metadata.size() > kCheckpointMetadataBytesMax) {
      return Error(ErrorCode::kLimitExceeded, "a checkpoint's metadata is {} bytes, over the limit of {}",
                   checkpoint.metadata.size(), FormatSize(kCheckpointMetadataBytesMax));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Groups::Groups(Catalog& catalog, const Ownership& ownership, Options options)
    : catalog_(catalog), ownership_(ownership), options_(std::move(options)) {}

absl::Status Groups::Load(const Hubs& hubs) {
  BRAID_ASSIGN_OR_RETURN(auto stored, catalog_.LoadCheckpoints());
  BRAID_ASSIGN_OR_RETURN(const std::vector<GroupKey> declared, catalog_.LoadDeclaredGroups());
  BRAID_ASSIGN_OR_RETURN(auto marks, catalog_.LoadKafkaMarks());
  for (const GroupKey& key : declared) stored[key];
  for (auto& entry : stored) {
    const GroupKey& key = entry.first;
    const Hubs::Result hub = hubs.Find(key.hub);
    if (!hub.ok()) {  // Committed while its hub was being deleted.
      BRAID_RETURN_IF_ERROR(
          AwaitCallback<absl::Status>([&](auto done) { catalog_.RemoveGroup(key, std::move(done)); }));
      continue;
    }
    const auto place = Add(**hub, key.name);
    place->second.checkpoints = std::move(entry.second);
    if (auto mark = marks.extract(key)) place->second.kafka = std::move(mark.mapped());
    BRAID_RETURN_IF_ERROR(PullBack(**hub, place));
  }
  for (const auto& [key, mark] : marks) catalog_.RemoveKafkaMark(key);  // They outlived their checkpoints.
  for (const GroupKey& key : declared) {
    if (const auto group = groups_.find(key); group != groups_.end()) group->second.declared = true;
  }
  return absl::OkStatus();
}

absl::Status Groups::PullBack(const Hub& hub, GroupMap::iterator place) {
  Group& group = place->second;
  Checkpoints pulled_back;
  for (auto& [partition, checkpoint] : group.checkpoints) {
    const Sequence next = hub.log(partition).bounds().next;
    if (checkpoint.sequence <= next) continue;
    if (group.kafka && group.kafka->WasAhead(partition, checkpoint.sequence)) continue;
    options_.warn(fmt::format("partition {} lost its tail, so the checkpoint of {} goes back from {} to {}", partition,
                              group.title, checkpoint.sequence, next));
    checkpoint.sequence = next;
    pulled_back[partition] = checkpoint;
  }
  if (pulled_back.empty()) return absl::OkStatus();
  return AwaitCallback<absl::Status>(
      [&](auto done) { catalog_.SaveCheckpoints(place->first, pulled_back, std::move(done)); });
}

void Groups::Tick() {
  Locked locked(mutex_);
  const SteadyTime now = options_.clock();
  for (auto key = with_members_.begin(); key != with_members_.end();) {
    const auto place = groups_.find(*key++);
    Group& group = place->second;
    for (const auto& [member, contact] : group.contacts) {
      if (contact.caller && contact.caller->expired()) group.membership->Disconnect(member, now);
    }
    for (const std::string& member : group.membership->Expire(now)) {
      options_.warn(fmt::format("member {} of {} timed out, and its partitions go to the others", member, group.title));
    }
    AfterChange(locked, place);
  }
}

void Groups::StopWaiting() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  Tick();
}

void Groups::ForgetHub(HubId hub) {
  Locked locked(mutex_);
  for (auto place = groups_.lower_bound({hub, ""}); place != groups_.end() && place->first.hub == hub;) {
    Forget(locked, place++);
  }
}

void Groups::Forget(Locked& locked, GroupMap::iterator group) {
  Group& state = group->second;
  state.checkpoints.clear();
  state.membership.reset();
  state.kafka_members = 0;
  state.declared = state.held = state.changing = false;
  AfterChange(locked, group);
}

void Groups::Answer(Locked& locked, const Group& group, const std::string& member, Contact& contact) {
  if (!contact.waiting) return;
  if (!group.membership || !group.membership->members().contains(member)) {
    locked.AnswerLater(std::exchange(contact.waiting, nullptr), UnknownMember(group.title, member));
    return;
  }
  Assignment assignment{group.membership->members().at(member).version, group.membership->ShareOf(member)};
  for (const Membership::Held& held : assignment.share.held) {
    const auto checkpoint = group.checkpoints.find(held.grant.partition);
    if (checkpoint != group.checkpoints.end() && IsPosition(checkpoint->second))
      assignment.checkpoints.insert(*checkpoint);
  }
  locked.AnswerLater(std::exchange(contact.waiting, nullptr), std::move(assignment));
}

void Groups::AfterChange(Locked& locked, GroupMap::iterator group) {
  Group& state = group->second;
  const SteadyTime now = options_.clock();
  for (auto place = state.contacts.begin(); place != state.contacts.end();) {
    auto& [member, contact] = *place;
    const bool gone = !state.membership || !state.membership->members().contains(member);
    if (gone || stopping_ || contact.answer_by <= now ||
        contact.version != state.membership->members().at(member).version) {
      Answer(locked, state, member, contact);
    }
    place = gone ? state.contacts.erase(place) : std::next(place);
  }
  if (!state.contacts.empty() || state.kafka_members > 0) return;
  state.membership.reset();
  with_members_.erase(group->first);
  if (state.checkpoints.empty() && !state.declared && !state.held && !state.changing) Remove(group);
}

absl::StatusOr<Groups::GroupMap::iterator> Groups::FindMember(const Hub& hub, const std::string& name,
                                                              const std::string& member) {
  BRAID_RETURN_IF_ERROR(CheckOwned(name));
  const auto group = groups_.find(KeyOf(hub.id(), name));
  if (group != groups_.end() && group->second.contacts.contains(member)) return group;
  return UnknownMember(GroupTitle(hub, name), member);
}

absl::StatusOr<std::string> Groups::Join(const Hub& hub, const std::string& name, const std::string& client,
                                         Duration session_timeout, std::optional<CallerPresence> caller) {
  if (session_timeout < kSessionTimeoutMin || session_timeout > kSessionTimeoutMax) {
    return Error(ErrorCode::kInvalidArgument, "a session timeout of {} is outside the range of {} to {}",
                 FormatDuration(session_timeout), FormatDuration(kSessionTimeoutMin),
                 FormatDuration(kSessionTimeoutMax));
  }
  if (client.size() > kClientNameBytesMax) {
    return Error(ErrorCode::kLimitExceeded, "the client's name is {} bytes, over the limit of {}", client.size(),
                 kClientNameBytesMax);
  }
  Locked locked(mutex_);
  BRAID_ASSIGN_OR_RETURN(const auto place, FindOrAdd(hub, name, options_.auto_create));
  Group& group = place->second;
  if (group.changing) return GroupIsChanging(group.title);
  if (group.kafka_members > 0) return GroupIsActive(group.title, group.kafka_members, "Kafka member");
  if (group.contacts.size() >= kMembersMax) {
    return Error(ErrorCode::kLimitExceeded, "{} is at the limit of {} members", group.title, kMembersMax);
  }
  if (!group.membership) group.membership.emplace(hub.partition_count());
  with_members_.insert(place->first);
  std::string member = fmt::format("{:016x}", random_());
  group.membership->Join(member, client, session_timeout, options_.clock());
  group.contacts[member].caller = std::move(caller);
  AfterChange(locked, place);
  return member;
}

void Groups::Heartbeat(const Hub& hub, const std::string& name, HeartbeatRequest request,
                       Callback<absl::StatusOr<Assignment>> done) {
  Locked locked(mutex_);
  const auto place = FindMember(hub, name, request.member);
  if (!place.ok()) {
    locked.AnswerLater(std::move(done), place.status());
    return;
  }
  Group& group = (*place)->second;
  const SteadyTime now = options_.clock();
  group.membership->Heartbeat(request.member, request.release, now);
  Contact& contact = group.contacts.at(request.member);
  Answer(locked, group, request.member, contact);
  const Duration wait = std::min(request.wait, group.membership->members().at(request.member).session_timeout / 3);
  contact = {std::move(request.caller), std::move(done), request.version, now + wait, contact.last_commit};
  AfterChange(locked, *place);
}

absl::Status Groups::Leave(const Hub& hub, const std::string& name, const std::string& member) {
  Locked locked(mutex_);
  BRAID_ASSIGN_OR_RETURN(const auto place, FindMember(hub, name, member));
  place->second.membership->Leave(member, options_.clock());
  AfterChange(locked, place);
  return absl::OkStatus();
}

void Groups::Commit(const Hub& hub, const std::string& name, const CommitRequest& request,
                    Callback<absl::Status> done) {
  Locked locked(mutex_);
  const auto place = FindMember(hub, name, request.member);
  absl::Status refusal = place.ok() ? CheckCheckpoints(hub, request.checkpoints) : place.status();
  if (refusal.ok()) refusal = CheckCommitter((*place)->second, request);
  if (!refusal.ok()) {
    locked.AnswerLater(std::move(done), std::move(refusal));
    return;
  }
  Group& group = (*place)->second;
  if (request.number) group.contacts.at(request.member).last_commit = *request.number;
  Overlay(group.checkpoints, request.checkpoints);
  DropKafkaMark((*place)->first, group);
  // Under the lock, so that the catalog gets checkpoints in the order that they took effect.
  catalog_.SaveCheckpoints((*place)->first, request.checkpoints, std::move(done));
}

absl::Status Groups::CheckCommitter(const Group& group, const CommitRequest& request) {
  for (const Grant grant : request.grants) {
    if (group.membership && group.membership->Holds(request.member, grant)) continue;
    return Error(ErrorCode::kPartitionLost, "member {} of {} does not hold partition {} under epoch {}", request.member,
                 group.title, grant.partition, grant.epoch);
  }
  if (const std::uint64_t last = group.contacts.at(request.member).last_commit; request.number.value_or(last) < last) {
    return Error(ErrorCode::kConflict, "member {} of {} has already made a later commit, number {}", request.member,
                 group.title, last);
  }
  return absl::OkStatus();
}

Callback<absl::Status> Groups::BeginChange(GroupMap::iterator group, absl::AnyInvocable<void(Group&)> change,
                                           Callback<absl::Status> done) {
  group->second.changing = true;
  return [this, key = group->first, change = std::move(change), done = std::move(done)](absl::Status stored) mutable {
    Locked locked(mutex_);
    if (const auto place = groups_.find(key); place != groups_.end()) {
      place->second.changing = false;
      if (stored.ok()) change(place->second);
      AfterChange(locked, place);
    }
    locked.AnswerLater(std::move(done), std::move(stored));
  };
}

absl::Status Groups::CheckIdle(const Group& group) {
  if (group.changing) return GroupIsChanging(group.title);
  if (group.kafka_members > 0) return GroupIsActive(group.title, group.kafka_members, "Kafka member");
  if (group.contacts.empty()) return absl::OkStatus();
  return GroupIsActive(group.title, group.contacts.size(), "member");
}

void Groups::Reset(const Hub& hub, const std::string& name, const Checkpoints& checkpoints,
                   Callback<absl::Status> done) {
  Locked locked(mutex_);
  const absl::Status valid = CheckCheckpoints(hub, checkpoints);
  const absl::StatusOr<GroupMap::iterator> place = valid.ok() ? FindOrAdd(hub, name, options_.auto_create) : valid;
  if (const absl::Status refusal = place.ok() ? CheckIdle((*place)->second) : place.status(); !refusal.ok()) {
    locked.AnswerLater(std::move(done), refusal);
    return;
  }
  const auto overlay = [checkpoints](Group& group) { Overlay(group.checkpoints, checkpoints); };
  catalog_.SaveCheckpoints((*place)->first, checkpoints, BeginChange(*place, overlay, std::move(done)));
}

GroupSource Groups::SourceOf(const Group& group) {
  if (!group.contacts.empty()) return GroupSource::kNative;
  if (group.kafka_members > 0) return GroupSource::kKafka;
  if (group.checkpoints.empty()) return GroupSource::kNone;
  return group.kafka ? GroupSource::kKafka : GroupSource::kNative;
}

std::optional<GroupPositions> Groups::Positions(const Hub& hub, const std::string& name) const {
  GroupPositions positions{.checkpoints = std::vector<Sequence>(hub.partition_count())};
  const std::lock_guard lock(mutex_);
  const auto place = groups_.find(KeyOf(hub.id(), name));
  if (place == groups_.end()) return std::nullopt;
  positions.members = place->second.contacts.size() + place->second.kafka_members;
  positions.held = place->second.held;
  positions.source = SourceOf(place->second);
  for (const auto& [id, checkpoint] : place->second.checkpoints) positions.checkpoints[id] = checkpoint.sequence;
  return positions;
}

absl::StatusOr<GroupReport> Groups::Report(const Hub& hub, const std::string& name) const {
  const std::lock_guard lock(mutex_);
  BRAID_RETURN_IF_ERROR(CheckOwned(name));
  const GroupKey key = KeyOf(hub.id(), name);
  const auto place = groups_.find(key);
  if (place == groups_.end() && key.name != kDefaultGroup) return Unknown(hub, name);
  const Group unused;
  const Group& group = place == groups_.end() ? unused : place->second;
  GroupReport report{.name = key.name, .partitions = std::vector<GroupReport::Partition>(hub.partition_count())};
  report.source = SourceOf(group);
  for (const auto& [partition, checkpoint] : group.checkpoints) {
    if (IsPosition(checkpoint)) report.partitions[partition].checkpoint = checkpoint;
  }
  for (PartitionId id = 0; id < hub.partition_count(); ++id) {
    GroupReport::Partition& partition = report.partitions[id];
    partition.bounds = hub.log(id).bounds();
    partition.lag = LagOf(partition.bounds, partition.checkpoint ? partition.checkpoint->sequence : 0);
    if (group.membership) partition.holder = group.membership->HolderOf(id);
  }
  if (group.membership) {
    for (const auto& [member, state] : group.membership->members()) report.clients[member] = state.client;
  }
  return report;
}

}  // namespace braid
