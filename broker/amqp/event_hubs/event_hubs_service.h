#pragma once

#include "broker/amqp/event_hubs/event_hubs_context.h"
#include "broker/amqp/link.h"
#include "broker/net/session.h"

namespace braid::amqp {

// For one connection: its tokens, and the links that it may have.
std::shared_ptr<Service> MakeEventHubsService(const EventHubsContext& context, Loop& loop);

}  // namespace braid::amqp
