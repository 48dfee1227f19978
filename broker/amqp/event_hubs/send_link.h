// A link on which a client sends events to a hub.
#pragma once

#include "broker/amqp/event_hubs/event_hubs_context.h"
#include "broker/amqp/event_hubs/link_address.h"
#include "broker/amqp/link.h"
#include "broker/net/session.h"

namespace braid::amqp {

absl::StatusOr<std::shared_ptr<Link>> MakeSendLink(const EventHubsContext& context, Loop& loop,
                                                   std::shared_ptr<Hub> hub, LinkAddress address, Permit permit,
                                                   const AttachRequest& request);

}  // namespace braid::amqp
