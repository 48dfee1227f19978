#pragma once

#include "broker/net/memory_budget.h"

namespace braid {

// The memory that the connections of all front ends share.
struct Budgets {
  MemoryBudget requests;
  MemoryBudget replies;
  MemoryBudget queries;  // Apart, since queries queue for their threads and must not keep consumers waiting.
  // Not more memory, but the part of `requests` that HTTP bodies may hold while they are still arriving.
  MemoryBudget uploads;
};

}  // namespace braid
