// The control calls: JSON in and JSON out, defined once for every front end that carries them (docs/protocol.md).
#pragma once

#include <optional>
#include <string_view>

#include "broker/feeds/feeds.h"
#include "broker/groups/groups.h"
#include "broker/hub/hubs.h"
#include "protocol/json.h"

namespace braid {

struct Services {
  Catalog& catalog;
  LogStore& logs;
  Hubs& hubs;
  Groups& groups;
  Feeds& feeds;
};

using ControlReply = absl::StatusOr<json::object>;

// Never waits for the disk. `caller` is for a front end whose clients stay connected between calls.
void RunControlCall(const Services& services, std::string_view name, const json::object& arguments,
                    std::optional<CallerPresence> caller, Callback<ControlReply> done);

}  // namespace braid
