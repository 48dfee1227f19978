// A call that runs on all nodes must hear of each partition or group exactly once, even while they move. So each node
// says which units its answer covers, and the node that joins the answers checks that they add up.
#pragma once

#include "broker/control/cluster_merges.h"

namespace braid {

// Runs any call on this node alone. If it is one for all nodes, the answer also has the units that it covers, or is
// kNotOwner if they changed meanwhile.
void RunOwnPart(const Services& services, std::string_view name, const json::object& arguments, Caller caller,
                Callback<ControlReply> done);

// Takes those units out of the answers. kNotOwner unless they cover each once.
absl::Status TakeCoverage(const Ownership& ownership, std::string_view name, NodeAnswers& nodes);

}  // namespace braid
