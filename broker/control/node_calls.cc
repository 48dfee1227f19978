#include "broker/control/call.h"

namespace braid {
namespace {

absl::Status ShowNode(ControlCall& call) { return call.Reply({{"journal_syncs", call.services.logs.journal_syncs()}}); }

}  // namespace

std::vector<CallDefinition> NodeCalls() { return {{"node.show", Right::kKey, {}, ShowNode}}; }

}  // namespace braid
