// A unit is what moves between the nodes of a cluster: a partition, or a share of the groups.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "broker/hub/cluster.h"

namespace braid {

// Groups are hashed to the units of a hub that does not exist.
inline constexpr HubId kGroupsHub{0};
inline constexpr std::uint32_t kGroupUnits = 1024;

inline std::vector<Owner> OwnersOfUnits(const Ownership& ownership, HubId hub, std::uint32_t units) {
  std::vector<Owner> owners;
  owners.reserve(units);
  for (std::uint32_t unit = 0; unit < units; ++unit) owners.push_back(ownership.OwnerOf(hub, unit));
  return owners;
}

// Whether one has no node, or has yet to be taken up by this one. A list of what the nodes serve would then lack it.
inline bool ChangingHands(const Cluster& cluster, std::span<const Owner> owners) {
  return std::ranges::any_of(
      owners, [&](const Owner& owner) { return !owner.local && (owner.node == 0 || owner.node == cluster.self()); });
}

// Whether this node served the same units all the time between.
inline bool SameTenures(std::span<const Owner> before, std::span<const Owner> after) {
  return std::ranges::equal(before, after, {}, &Owner::epoch, &Owner::epoch);
}

}  // namespace braid
