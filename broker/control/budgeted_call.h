// A control call whose answer stays within the broker's memory, however many clients ask and do not read.
#pragma once

#include <atomic>
#include <string>

#include "broker/control/control.h"
#include "broker/net/budgets.h"
#include "broker/net/session.h"

namespace braid {

struct BudgetedCall {
  const Services& services;
  Budgets& memory;
  Loop& loop;
  std::string name;
  Caller caller;
  // From any thread, with the answer as text.
  absl::AnyInvocable<void(absl::StatusOr<OutgoingBytes>, MemoryBudget::Lease)> done;
  // If given, it counts the call while that waits for memory. It must last until `done`.
  std::atomic<std::size_t>* waiting = nullptr;
};

// As RunControlCall(). A call that only reads, and whose answer finds no room, runs again on the loop once there is.
void RunBudgetedCall(BudgetedCall call, json::object arguments);

}  // namespace braid
