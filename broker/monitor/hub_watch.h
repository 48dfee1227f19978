// Follows how far one hub's groups and key index are behind its logs, and for how long.
#pragma once

#include <map>

#include "broker/monitor/backlog.h"
#include "broker/monitor/survey.h"

namespace braid {

class GroupDirectory;

// For one thread at a time.
class HubWatch {
 public:
  // It costs the hub's partitions times its groups, and reads no disk.
  HubLag Look(const Hub& hub, const GroupDirectory& groups, SteadyTime now);

 private:
  using Backlogs = std::vector<Backlog>;  // By partition.

  Backlogs index_;
  std::map<std::string, Backlogs> groups_;
};

}  // namespace braid
