// Event Hubs' REST send (docs/http.md), whose tokens and errors are Azure's and not the API's.
#pragma once

#include "broker/control/control.h"
#include "broker/http/http_exchange.h"

namespace braid {

struct Route;

// As HttpSite::Admit. `services` must outlive the plan.
std::variant<HttpReply, HttpPlan> AdmitRestSend(const Services& services, const Route& route,
                                                const HttpRequest& request, const absl::Status& busy);

}  // namespace braid
