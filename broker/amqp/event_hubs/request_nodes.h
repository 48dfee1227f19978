// The two nodes that answer requests: $cbs, which takes tokens, and $management, which describes hubs.
#pragma once

#include "broker/amqp/event_hubs/event_hubs_context.h"
#include "broker/message/message.h"

namespace braid::amqp {

// Each gives the encoded reply.
std::string AnswerCbs(TokenSet& tokens, const Message& request);
std::string AnswerManagement(const Services& services, TokenSet& tokens, const Message& request);

}  // namespace braid::amqp
