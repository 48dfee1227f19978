// The parts of Groups and KafkaGroups that take groups up and let them go, as they move between the nodes of a cluster.
#include <absl/strings/match.h>

#include "broker/groups/groups_internal.h"
#include "broker/groups/kafka_groups.h"
#include "protocol/hub_settings.h"

namespace braid {

absl::Status Groups::Adopt(const Hubs& hubs, GroupFilter wanted) {
  BRAID_ASSIGN_OR_RETURN(auto stored, catalog_.LoadCheckpoints());
  BRAID_ASSIGN_OR_RETURN(const std::vector<GroupKey> declared, catalog_.LoadDeclaredGroups());
  BRAID_ASSIGN_OR_RETURN(auto marks, catalog_.LoadKafkaMarks());
  const std::set<GroupKey> is_declared(declared.begin(), declared.end());
  for (const GroupKey& key : declared) stored[key];
  const std::lock_guard lock(mutex_);
  for (auto& [key, checkpoints] : stored) {
    const std::shared_ptr<Hub> hub = wanted(key.name) ? hubs.Find(key.hub).value_or(nullptr) : nullptr;
    if (!hub || groups_.contains(key)) continue;
    Group& group = Add(*hub, key.name)->second;
    group.checkpoints = std::move(checkpoints);
    group.declared = is_declared.contains(key);
    if (auto mark = marks.extract(key)) group.kafka = std::move(mark.mapped());
  }
  return absl::OkStatus();
}

void Groups::Abandon(GroupFilter lost) {
  Locked locked(mutex_);
  for (auto place = groups_.begin(); place != groups_.end();) {
    if (lost(place->first.name)) {
      Forget(locked, place++);
    } else {
      ++place;
    }
  }
}

// Its own node learns of the consumer from etcd.
absl::Status Groups::HoldElsewhere(const Hub& hub, const std::string& name) const {
  BRAID_RETURN_IF_ERROR(CheckGroupName(name));
  if (options_.auto_create || absl::EqualsIgnoreCase(name, ToAbsl(kDefaultGroup))) return absl::OkStatus();
  BRAID_ASSIGN_OR_RETURN(const bool stored, catalog_.HasGroup({hub.id(), name}));
  return stored ? absl::OkStatus() : Unknown(hub, name);
}

void KafkaGroups::Abandon(GroupFilter lost) {
  AnsweringLock lock(mutex_);
  std::erase_if(entries_, [&](const auto& each) {
    Entry& entry = *each.second;
    if (!lost(entry.name)) return false;
    std::vector<MemberName> members;
    for (const ClassicMember& member : entry.group.Describe().members) members.push_back(member.name);
    entry.group.Leave(TurnFor(lock), members);  // Which answers those who wait.
    load_ = {load_.members - entry.counted.members, load_.bytes - entry.counted.bytes};
    return true;
  });
}

}  // namespace braid
