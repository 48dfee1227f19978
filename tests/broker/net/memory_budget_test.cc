#include "broker/net/memory_budget.h"

#include "tests/support/testing.h"

namespace braid::testing {
namespace {

TEST_CASE("memory is granted in the order asked for, and never past the budget") {
  using Lease = MemoryBudget::Lease;
  MemoryBudget budget(100);
  std::map<std::string, Lease> granted;
  const auto ask = [&](const std::string& name, std::size_t bytes) {
    return budget.Acquire(bytes, [&granted, name](Lease lease) { granted[name] = std::move(lease); });
  };
  Lease first = ask("first", 80).value_or(Lease());
  CHECK_FALSE(ask("large", 50).has_value());
  CHECK_FALSE(ask("small", 10).has_value());  // It would fit, but would starve the large one.
  CHECK_FALSE(ask("huge", 500).has_value());

  first.Resize(45);
  CHECK(granted.size() == 1);
  CHECK(granted.contains("large"));
  first = {};
  CHECK(granted.size() == 2);
  granted["large"] = {};
  granted["small"] = {};
  CHECK(granted.contains("huge"));
}

}  // namespace
}  // namespace braid::testing
