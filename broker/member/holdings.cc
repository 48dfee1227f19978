#include "broker/member/holdings.h"

#include <numeric>

namespace braid {
namespace {

std::vector<PartitionId> PartitionsOfUnits(const Hub& hub, std::vector<std::uint32_t> units) {
  if (!hub.is_feed() || units.empty()) return units;
  units.resize(hub.partition_count());
  std::iota(units.begin(), units.end(), 0);
  return units;
}

auto InUnits(const std::vector<std::uint32_t>& sorted) {
  return [&sorted](std::string_view group) { return std::ranges::binary_search(sorted, UnitOfGroup(group)); };
}

}  // namespace

absl::Status Holdings::Take(const Units& units, SessionId session) {
  const Services& services = parts_.services;
  const Tenure tenure{session, ++epoch_};
  if (const auto groups = units.find(kGroupsHub); groups != units.end()) {
    follower_.Settle();  // The groups of a hub that is not open would be left out.
    BRAID_RETURN_IF_ERROR(services.groups.Adopt(services.hubs, InUnits(groups->second)));
    follower_.HoldGroups([&] { directory_.Serve(kGroupsHub, groups->second, session, tenure.epoch); });
  }
  std::vector<std::shared_ptr<Hub>> hubs;
  std::vector<PartitionName> names;
  for (const auto& [id, some] : units) {
    const std::shared_ptr<Hub> hub = services.hubs.Find(id).value_or(nullptr);
    if (!hub) continue;
    for (const PartitionId partition : PartitionsOfUnits(*hubs.emplace_back(hub), some))
      names.push_back({id, partition});
  }
  BRAID_RETURN_IF_ERROR(logs_.Take(names, tenure));
  for (const std::shared_ptr<Hub>& hub : hubs) {
    const std::shared_ptr<HubKeys> keys = hub->keys().value_or(nullptr);
    for (const PartitionId partition : PartitionsOfUnits(*hub, units.at(hub->id()))) {
      if (keys) snapshots_.Resume(hub->id(), keys->partitions()[partition]);
    }
    hub->heat()->DropCopies();
    services.feeds.Opened(hub);
    directory_.Serve(hub->id(), units.at(hub->id()), session, tenure.epoch);
    ShowHeld(*hub);
  }
  return absl::OkStatus();
}

void Holdings::Release(const Units& units, bool for_good) {
  const Services& services = parts_.services;
  std::vector<std::shared_ptr<Hub>> hubs;
  std::vector<PartitionName> names;
  for (const auto& [id, some] : units) {
    directory_.Serve(id, some, 0, 0);
    if (id == kGroupsHub) {
      parts_.kafka_groups.Abandon(InUnits(some));
      services.groups.Abandon(InUnits(some));
    }
    const std::shared_ptr<Hub> hub = services.hubs.Find(id).value_or(nullptr);
    if (!hub) continue;
    services.feeds.Suspend(id);
    for (const PartitionId partition : PartitionsOfUnits(*hubs.emplace_back(hub), some))
      names.push_back({id, partition});
  }
  logs_.Release(names);
  for (const std::shared_ptr<Hub>& hub : hubs) {
    const std::shared_ptr<HubKeys> keys = hub->keys().value_or(nullptr);
    for (const PartitionId partition : PartitionsOfUnits(*hub, units.at(hub->id()))) {
      if (keys) keys->partition(partition).Suspend(for_good);
    }
    hub->heat()->DropCopies();
    ShowHeld(*hub);
  }
}

void Holdings::ResumeKeys(const Hub& hub) {
  const std::shared_ptr<HubKeys> keys = hub.keys().value_or(nullptr);
  for (const PartitionId partition : PartitionsOfUnits(hub, directory_.Served(hub.id()))) {
    if (keys && !keys->partition(partition).held()) snapshots_.Resume(hub.id(), keys->partitions()[partition]);
  }
}

void Holdings::ShowHeld(const Hub& hub) {
  std::vector<bool> held(hub.partition_count());
  for (const PartitionId partition : PartitionsOfUnits(hub, directory_.Served(hub.id()))) held[partition] = true;
  hub.heat()->Hold(std::ranges::count(held, true));
  parts_.shards.Hold(hub.record(), std::move(held));
}

}  // namespace braid
