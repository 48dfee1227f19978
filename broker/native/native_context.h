#pragma once

#include <string>

#include "broker/control/control.h"
#include "broker/net/memory_budget.h"

namespace braid {

// What all native sessions share.
struct NativeContext {
  Services services;
  MemoryBudget& request_memory;
  MemoryBudget& reply_memory;
  MemoryBudget& query_memory;  // Apart, since queries queue for their threads and must not keep consumers waiting.
  std::string address;         // As advertised.
};

// The reply to a hello's body.
absl::StatusOr<json::object> AnswerHello(const NativeContext& context, std::string_view body);

}  // namespace braid
