#include <future>

#include "tests/consumer/reading.h"
#include "tests/support/loopback_server.h"

namespace braid::testing {
namespace {

using OptionalSequences = std::vector<std::optional<Sequence>>;

// A consumer in group "g" that records its callbacks.
struct Member {
  explicit Member(const std::string& address, GroupOptions options = {})
      : consumer(Join(address, std::move(options))) {}

  GroupConsumer Join(const std::string& address, GroupOptions options) {
    options.connection.broker = address;
    options.on_assigned = [this](std::span<const AssignedPartition> partitions) {
      for (const AssignedPartition& assigned : partitions) CHECK(held.emplace(assigned.partition, assigned).second);
    };
    options.on_revoked = [this](std::span<const PartitionId> partitions, Revocation manner) {
      for (const PartitionId partition : partitions) CHECK(held.erase(partition) == 1);
      (manner == Revocation::kOrderly ? revoked : lost) += partitions.size();
      if (checkpoint_when_revoked) last_checkpoint = consumer.Checkpoint();
    };
    return Unwrap(GroupConsumer::Join("hub", "g", options));
  }

  // Follows the assignment without taking events.
  bool Holds(std::size_t partitions) {
    CHECK(Unwrap(consumer.Poll({.timeout = Duration(1), .events_max = 0})).empty());
    return consumer.settled() && held.size() == partitions;
  }

  std::map<PartitionId, AssignedPartition> held;
  std::size_t revoked = 0;
  std::size_t lost = 0;
  bool checkpoint_when_revoked = false;
  absl::Status last_checkpoint;
  GroupConsumer consumer;
};

OptionalSequences CheckpointsOf(const BrokerProcess& broker) {
  OptionalSequences checkpoints;
  for (const GroupPartition& partition : Unwrap(broker.admin().ShowGroup("hub", "g")).partitions) {
    checkpoints.push_back(partition.checkpoint);
  }
  return checkpoints;
}

}  // namespace

TEST_CASE("automatic checkpoints cover only events that the application came back from") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  const bool by_timer = GENERATE(false, true);
  Member first(broker.address(), {.checkpoint_interval = by_timer ? Duration(5) : kPatience});
  CHECK(NextBodies(first.consumer, 3) == Numbers(0, 3));
  CHECK(NextBodies(first.consumer, 4) == Numbers(3, 7));
  CHECK(first.Holds(1));
  if (by_timer) WaitUntil("the checkpoint is stored", [&] { return CheckpointsOf(broker) == OptionalSequences{3}; });
  RequireOk(first.consumer.Close());
  CHECK(first.revoked == 1);
  CheckError(first.consumer.Poll().status(), ErrorCode::kCancelled, "closed");
  CHECK(CheckpointsOf(broker) == OptionalSequences{3});
  CHECK(Unwrap(broker.admin().ShowGroup("hub", "g")).members.empty());

  Member second(broker.address());
  CHECK(NextBodies(second.consumer, 7) == Numbers(3, 10));
  GroupConsumer other = Unwrap(GroupConsumer::Join("hub", "other", {.connection = broker.connection()}));
  CHECK(NextBodies(other, 10) == Numbers(0, 10));
}

TEST_CASE("manual checkpoints move only when asked, and carry metadata") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  {
    Member member(broker.address(), {.checkpoints = CheckpointMode::kManual, .checkpoint_interval = Duration(1)});
    const Events events = Unwrap(member.consumer.Poll({.events_max = 4}));
    RequireOk(member.consumer.Checkpoint());
    CHECK(CheckpointsOf(broker) == OptionalSequences{4});
    CheckError(member.consumer.Checkpoint(events[1], std::string(4097, 'x')), ErrorCode::kLimitExceeded, "4 KiB");
    RequireOk(member.consumer.Checkpoint(events[1], "note"));
    CHECK(NextBodies(member.consumer, 6) == Numbers(4, 10));
    CHECK(Unwrap(member.consumer.Poll({.timeout = Duration(20)})).empty());
  }
  Member next(broker.address());
  CHECK(NextBodies(next.consumer, 8) == Numbers(2, 10));
  CHECK(next.held.at(0).checkpoint == 2);
  CHECK(next.held.at(0).metadata == "note");
}

TEST_CASE("a start at the latest event or a time is stored on assignment, so the next owner skips nothing") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 4);
  const Timestamp time = Unwrap(broker.OpenProducer("hub").Send({"4"})).enqueued;
  const bool latest = GENERATE(false, true);
  const GroupOptions options{.start = latest ? Position::Latest() : Position::AtTime(time)};
  const int start = latest ? 5 : 4;
  {
    Member first(broker.address(), options);
    WaitUntil("it holds the partition", [&] { return first.Holds(1); });
    CHECK(CheckpointsOf(broker) == OptionalSequences{start});
  }
  SendNumbers(broker, 5, 8);
  Member second(broker.address(), options);
  CHECK(NextBodies(second.consumer, 8 - start) == Numbers(start, 8));
}

TEST_CASE("orderly rebalances move only what they must, and deliver each event once") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 6);
  SendNumbers(broker, 0, 1000);
  std::vector<std::vector<std::string>> bodies(6);
  std::deque<Member> members;
  const auto poll_all = [&](std::size_t events_max) {
    std::size_t count = 0;
    for (Member& member : members) {
      for (const ReceivedEvent& event : Unwrap(member.consumer.Poll({Duration(1), events_max}))) {
        if (!member.held.contains(event.partition)) FAIL("an event came from a partition that is not held");
        bodies.at(event.partition).emplace_back(event.body);
      }
      count += member.consumer.settled() && member.held.size() == 6 / members.size() ? 1 : 0;
    }
    return count == members.size();
  };
  for (int joined = 0; joined < 3; ++joined) {
    members.emplace_back(broker.address(), GroupOptions{.checkpoint_interval = kPatience});
    WaitUntil("the group has settled", [&] { return poll_all(7); });
    for (int round = 0; round < 5; ++round) poll_all(7);
  }
  CHECK(members[0].revoked == 4);
  CHECK(members[1].revoked == 1);
  CHECK(members[2].revoked == 0);

  RequireOk(members.front().consumer.Checkpoint());
  members.pop_front();
  WaitUntil("everything is read", [&] {
    return poll_all(1000) && std::ranges::all_of(bodies, [](const auto& each) { return each.size() >= 1000; });
  });
  CHECK(members[0].revoked + members[1].revoked + members[0].lost + members[1].lost == 1);
  for (const auto& each : bodies) CHECK((each == Numbers(0, 1000)));
}

TEST_CASE("a member is not settled while a partition is still to come, and the giver can checkpoint first") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 2);
  SendNumbers(broker, 0, 5);
  Member giver(broker.address(), {.checkpoints = CheckpointMode::kManual});
  giver.checkpoint_when_revoked = true;
  NextBodies(giver.consumer, 10);
  Member taker(broker.address());
  CHECK(Unwrap(taker.consumer.Poll({.timeout = Duration(100)})).empty());
  CHECK(!taker.consumer.settled());

  WaitUntil("one partition has moved", [&] { return giver.Holds(1) && taker.Holds(1); });
  RequireOk(giver.last_checkpoint);
  CHECK(taker.held.begin()->second.checkpoint == 5);
}

TEST_CASE("a member that has timed out gives no prefetched event, cannot checkpoint, and joins again") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  Proxy proxy(broker.address());
  Member sleeper(proxy.address(), {.checkpoints = CheckpointMode::kManual, .session_timeout = Duration(1000)});
  sleeper.checkpoint_when_revoked = true;
  const Events early = Unwrap(sleeper.consumer.Poll({.events_max = 2}));
  const std::string first_id = sleeper.consumer.member_id();
  proxy.Set(Proxy::Mode::kFreeze);

  Member heir(broker.address());
  CHECK(NextBodies(heir.consumer, 6) == Numbers(0, 6));
  RequireOk(heir.consumer.Checkpoint());
  CHECK(Unwrap(sleeper.consumer.Poll({.timeout = Duration(10)})).empty());
  CHECK(!sleeper.consumer.settled());

  proxy.Set(Proxy::Mode::kForward);
  CheckError(sleeper.consumer.Checkpoint(early[1]), ErrorCode::kPartitionLost);
  WaitUntil("it has joined again", [&] {
    REQUIRE(Unwrap(sleeper.consumer.Poll({.timeout = Duration(1)})).empty());
    return sleeper.consumer.settled();
  });
  CHECK(sleeper.lost == 1);
  CheckError(sleeper.last_checkpoint, ErrorCode::kPartitionLost);
  CHECK(sleeper.consumer.member_id() != first_id);

  RequireOk(heir.consumer.Close());
  CHECK(NextBodies(sleeper.consumer, 4) == Numbers(6, 10));
  CheckError(sleeper.consumer.Checkpoint(early[1]), ErrorCode::kPartitionLost, "has been revoked");
  CHECK(CheckpointsOf(broker) == OptionalSequences{6});
}

TEST_CASE("a member keeps its partitions while the application is busy, and across a lost connection") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 4);
  Proxy proxy(broker.address());
  Member member(proxy.address(), {.session_timeout = Duration(1500)});
  CHECK(NextBodies(member.consumer, 2) == Numbers(0, 2));
  const auto busy_until = std::chrono::steady_clock::now() + Duration(1800);
  WaitUntil("the session timeout has passed", [&] { return std::chrono::steady_clock::now() > busy_until; });
  proxy.Cut();
  SendNumbers(broker, 4, 6);
  CHECK(NextBodies(member.consumer, 4) == Numbers(2, 6));
  RequireOk(member.consumer.Checkpoint());
  CHECK(member.lost == 0);
}

TEST_CASE("after a broker restart, a member joins again and goes on from its checkpoint") {
  BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  Member member(broker.address(), {.checkpoints = CheckpointMode::kManual});
  NextBodies(member.consumer, 4);
  RequireOk(member.consumer.Checkpoint());
  NextBodies(member.consumer, 3);
  broker.Kill();
  WaitUntil("it has noticed", [&] { return !member.consumer.settled(); });
  broker.Start();
  CHECK(NextBodies(member.consumer, 6) == Numbers(4, 10));
  CHECK(member.lost == 1);

  auto polling = std::async(std::launch::async, [&] { return member.consumer.Poll(); });
  member.consumer.Wake();
  CHECK(Unwrap(polling.get()).empty());
  RequireOk(broker.admin().DeleteHub("hub"));
  CheckError(member.consumer.Poll({.timeout = kPatience}).status(), ErrorCode::kUnknownHub, "'hub'");
}

}  // namespace braid::testing
