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

struct Greeting {
  json::object reply;
  std::shared_ptr<const Principal> principal;
};

absl::StatusOr<Greeting> AnswerHello(const NativeContext& context, std::string_view body);

}  // namespace braid
