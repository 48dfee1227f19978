#include "broker/http/api/api_call.h"

namespace braid {

std::vector<ApiHandler> EventHandlers() { return {}; }

}  // namespace braid
