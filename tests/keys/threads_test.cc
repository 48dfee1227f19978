// The store with its own threads. Catch2's checks are for the main thread, so the others only count.
#include <thread>

#include "tests/keys/key_rig.h"

namespace braid::testing {
namespace {

constexpr int kClients = 16;

struct ThreadedRig : KeyRig {
  explicit ThreadedRig(const HubSettings& settings) : KeyRig(settings) {
    logs.options.threads = true;
    logs.options.clock = Now;
    logs.options.warn = options.warn;
    options.threads = 2;
    options.memory = 64 * kKiB;
    options.lag_bytes_max = 1000;
    RequireOk(Start());
  }

  void RunClients(const std::function<void(int)>& work) {
    std::vector<std::jthread> clients(kClients);
    for (int client = 0; client < kClients; ++client) clients[client] = std::jthread(work, client);
    clients.clear();
    Largest();
  }
};

TEST_CASE("of 16 clients that race to make a row, exactly one wins") {
  ThreadedRig rig({.name = "t", .partitions = 2, .keys = {.table = true}});
  std::array<std::atomic<int>, 40> wins{};
  std::atomic<int> conflicts = 0;
  rig.RunClients([&](int client) {
    for (std::size_t row = 0; row < wins.size(); ++row) {
      const auto answer = rig.Send({{std::to_string(row), std::to_string(client), {}, RowCondition::Absent()}});
      if (answer.ok()) ++wins.at(row);
      if (CodeOf(answer.status()) == ErrorCode::kEventsRefused) ++conflicts;
    }
  });
  for (const std::atomic<int>& count : wins) CHECK(count == 1);
  CHECK(conflicts == wins.size() * (kClients - 1));
  rig.StopCleanly();
}

TEST_CASE("a counter that requires its row's sequence loses no step") {
  ThreadedRig rig({.name = "t", .partitions = 1, .keys = {.table = true}});
  RequireOk(rig.Send({{"counter", "0"}}).status());
  rig.RunClients([&](int /*client*/) {
    for (int steps = 0; steps < 10;) {
      const QueriedEvent row = rig.Page({.key = "counter"}).value().events.at(0);
      const std::string next = std::to_string(std::stoi(row.body) + 1);
      if (rig.Send({{"counter", next, {}, RowCondition::AtSequence(row.sequence)}}).ok()) ++steps;
    }
  });
  CHECK(rig.AllPages({.key = "counter"}).at(0).body == std::to_string(10 * kClients));
  rig.StopCleanly();
}

TEST_CASE("a history holds every write acknowledged before it, while postings are being saved") {
  ThreadedRig rig({.name = "s", .partitions = 2});
  std::atomic<int> wrong = 0;
  rig.RunClients([&](int client) {
    const std::string key = std::to_string(client);
    for (std::size_t written = 3; written <= 120; written += 3) {
      if (!rig.Send(std::vector<KeyedEvent>(3, {key, "body"})).ok()) ++wrong;
      if (rig.Page({.key = key, .descending = client % 2 == 0}).value().events.size() != written) ++wrong;
    }
  });
  CHECK(wrong == 0);
  rig.StopCleanly();
}

}  // namespace
}  // namespace braid::testing
