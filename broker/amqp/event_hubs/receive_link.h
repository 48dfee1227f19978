// A link on which a client receives the events of one partition.
#pragma once

#include "broker/amqp/event_hubs/event_hubs_context.h"
#include "broker/amqp/event_hubs/link_address.h"
#include "broker/amqp/link.h"
#include "broker/net/session.h"

namespace braid::amqp {

// What the receivers of one connection share.
struct ReceiverHost {
  const EventHubsContext& context;
  Loop& loop;
  // For what they have read and not yet sent, so that a slow client with many holds up nobody else.
  MemoryBudget read_ahead{4 * kMiB};
};

absl::StatusOr<std::shared_ptr<Link>> MakeReceiveLink(std::shared_ptr<ReceiverHost> host, std::shared_ptr<Hub> hub,
                                                      const LinkAddress& address, Permit permit,
                                                      const AttachRequest& request);

}  // namespace braid::amqp
