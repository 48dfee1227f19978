#include "broker/monitor/hub_watch.h"

#include "broker/groups/group_directory.h"

namespace braid {
namespace {

// A group need only move to be making progress.
GroupLag LookAtGroup(const GroupPositions& positions, std::span<const LogBounds> bounds, std::vector<Backlog>& backlogs,
                     SteadyTime now) {
  GroupLag group{.members = positions.members};
  // Without checkpoints, nothing says that anyone means to process the events.
  const bool can_stall = positions.source != GroupSource::kNone && positions.source != GroupSource::kDelivered;
  backlogs.resize(bounds.size());
  for (PartitionId id = 0; id < bounds.size(); ++id) {
    const Sequence checkpoint = positions.checkpoints[id];
    const std::int64_t lag = LagOf(bounds[id], checkpoint);
    group.events += lag;
    const SteadyClock::duration stalled =
        backlogs[id].Look(checkpoint, checkpoint + (can_stall && lag > 0 ? 1 : 0), now);
    if (stalled <= group.stalled) continue;
    group.stalled = stalled;
    group.stalled_partition = id;
  }
  return group;
}

// The index has to reach the end that it was last seen behind.
IndexLag LookAtIndex(const HubKeys& keys, std::span<const LogBounds> bounds, std::vector<Backlog>& backlogs,
                     SteadyTime now) {
  IndexLag index;
  backlogs.resize(bounds.size());
  for (PartitionId id = 0; id < bounds.size(); ++id) {
    const KeyPartition& partition = keys.partition(id);
    const Sequence indexed = partition.held() ? std::max(partition.progress().next, bounds[id].first) : bounds[id].next;
    index.events += std::max<std::int64_t>(bounds[id].next - indexed, 0);
    index.trailing = std::max(index.trailing, backlogs[id].Look(indexed, bounds[id].next, now));
  }
  return index;
}

}  // namespace

HubLag HubWatch::Look(const Hub& hub, const GroupDirectory& groups, SteadyTime now) {
  HubLag lag;
  std::vector<LogBounds> bounds;
  bounds.reserve(hub.partition_count());
  for (const auto& log : hub.logs()) lag.bytes += bounds.emplace_back(log->bounds()).bytes;

  if (const auto keys = hub.keys(); keys.ok()) {
    lag.index = LookAtIndex(**keys, bounds, index_, now);
  } else {
    index_.clear();
  }

  std::map<std::string, Backlogs> before = std::exchange(groups_, {});
  for (std::string& name : groups.Names(hub.id())) {
    const std::optional<GroupPositions> positions = groups.Positions(hub, name);
    if (!positions) continue;  // It has gone since it was listed.
    Backlogs& backlogs = groups_[name] = std::move(before[name]);
    lag.groups.push_back(LookAtGroup(*positions, bounds, backlogs, now));
    lag.groups.back().name = std::move(name);
  }
  return lag;
}

}  // namespace braid
