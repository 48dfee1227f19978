#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "braid/admin.h"
#include "consumer/cursors.h"
#include "protocol/client/client.h"

namespace braid::sdk {

absl::Status CheckPosition(const Position& position);

// As the hub is now, with all its partitions in order. Blocks.
absl::StatusOr<HubInfo> DescribeHub(Client& client, std::string_view hub);

// Where `position` is in each partition of a hub that has just been described. Blocks.
absl::StatusOr<std::vector<Cursors::Start>> ResolvePosition(Client& client, const HubInfo& hub,
                                                            const Position& position);

}  // namespace braid::sdk
