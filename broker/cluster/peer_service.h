// Answers what other nodes ask of this one (peer_messages.h).
#pragma once

#include "broker/cluster/alarms.h"
#include "broker/cluster/directory.h"
#include "broker/cluster/peer_messages.h"
#include "broker/control/control.h"

namespace braid {

// Names a page by what it holds, whatever it was charged.
std::uint64_t VersionOfPage(const Buffer& page);

// The arguments must outlive it.
PeerHandler MakePeerService(const Services& services, const Directory& directory, Alarms& alarms);

}  // namespace braid
