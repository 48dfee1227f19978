// The control calls: JSON in and JSON out, defined once for every front end that carries them (docs/protocol.md).
#pragma once

#include <optional>
#include <string_view>

#include "broker/auth/principal.h"
#include "broker/feeds/feeds.h"
#include "broker/groups/groups.h"
#include "broker/hub/hubs.h"
#include "protocol/json.h"

namespace braid {

class Access;
class Backups;
class GroupDirectory;
class Monitor;
class Receivers;

struct Services {
  Catalog& catalog;
  LogStore& logs;
  Hubs& hubs;
  Groups& groups;
  Feeds& feeds;
  Access& access;
  Monitor& monitor;
  Receivers& receivers;
  GroupDirectory& group_directory;
  Backups* backups = nullptr;  // Null unless all of the data is on this machine.

  // How a front end gets a hub. One that is out of the principal's reach is refused alike whether it exists or not.
  Hubs::Result HubFor(const Principal& principal, Right right, std::string_view name) const;
  Hubs::Result HubFor(const Principal& principal, Right right, HubId id) const;
};

struct Caller {
  std::shared_ptr<const Principal> principal;
  std::optional<CallerPresence> presence;  // For a front end whose clients stay connected between calls.
};

using ControlReply = absl::StatusOr<json::object>;

// Checks the caller's rights first. Never waits for the disk.
void RunControlCall(const Services& services, std::string_view name, const json::object& arguments, Caller caller,
                    Callback<ControlReply> done);

// The same, for what this node serves, and without asking any other.
void RunControlCallHere(const Services& services, std::string_view name, const json::object& arguments, Caller caller,
                        Callback<ControlReply> done);

std::vector<std::string_view> ControlCallNames();

}  // namespace braid
