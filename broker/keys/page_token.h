// Continuation tokens. A token holds all that is needed to go on, so the broker keeps nothing between pages.
#pragma once

#include "broker/keys/hub_keys.h"

namespace braid {

std::string MakeToken(const KeyedHub& hub, const KeyQuery& query, std::string_view position);

// Empty if the query has no token. kBadToken unless it was made for this hub and query.
absl::StatusOr<std::string> PositionOfToken(const KeyedHub& hub, const KeyQuery& query);

}  // namespace braid
