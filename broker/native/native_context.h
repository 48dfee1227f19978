#pragma once

#include <string>

#include "broker/control/control.h"
#include "broker/net/budgets.h"

namespace braid {

// What all native sessions share.
struct NativeContext {
  Services services;
  Budgets& memory;
  std::string address;  // As advertised.
};

// The reply to a hello's body.
absl::StatusOr<json::object> AnswerHello(const NativeContext& context, std::string_view body);

}  // namespace braid
