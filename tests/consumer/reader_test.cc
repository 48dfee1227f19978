#include <future>

#include "protocol/units.h"
#include "tests/consumer/reading.h"
#include "tests/support/loopback_server.h"

namespace braid::testing {

TEST_CASE("a reader starts at the earliest event, the latest, a sequence or a time") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  const Timestamp tenth = Unwrap(broker.OpenProducer("hub").Send({"10"})).enqueued;
  const std::vector<std::pair<Position, int>> cases{{Position::Earliest(), 0},
                                                    {Position::AtSequence(7), 7},
                                                    {Position::AtTime(tenth), 10},
                                                    {Position::AtTime(tenth + std::chrono::days(1)), 11},
                                                    {Position::Latest(), 11}};
  std::vector<Reader> readers;
  readers.reserve(cases.size());
  for (const auto& [from, first] : cases) readers.push_back(broker.OpenReader("hub", {.from = from}));
  SendNumbers(broker, 11, 13);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const int first = cases[index].second;
    CHECK(NextBodies(readers[index], 13 - first) == Numbers(first, 13));
  }

  RequireOk(readers[0].Seek(0, Position::AtSequence(3)));
  CHECK(NextBodies(readers[0], 2) == Numbers(3, 5));
  RequireOk(readers[0].Seek(0, Position::Earliest()));
  CHECK(NextBodies(readers[0], 13) == Numbers(0, 13));
}

TEST_CASE("a reader takes the partitions that it is given, and can stop at their present end") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 4);
  CHECK(broker.OpenReader("hub", {.stop_at_end = true}).finished());
  SendNumbers(broker, 0, 5);
  Reader reader = broker.OpenReader("hub", {.partitions = {3, 1}, .stop_at_end = true});
  SendNumbers(broker, 5, 9);
  std::map<PartitionId, std::vector<std::string>> bodies;
  while (!reader.finished()) {
    for (const ReceivedEvent& event : Unwrap(reader.Poll())) bodies[event.partition].emplace_back(event.body);
  }
  CHECK(bodies == decltype(bodies){{1, Numbers(0, 5)}, {3, Numbers(0, 5)}});
  CHECK(Unwrap(reader.Poll()).empty());
  CHECK(reader.progress().at(1).position == 5);
}

TEST_CASE("a reader names what it cannot read") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 2);
  const auto failure = [&](const std::string& hub, ReaderOptions options) {
    options.connection = broker.connection();
    return Reader::Open(hub, options).status();
  };
  CheckError(failure("absent", {}), ErrorCode::kUnknownHub, "'absent'");
  CheckError(failure("absent", {.partitions = {0}}), ErrorCode::kUnknownHub, "'absent'");
  CheckError(failure("hub", {.partitions = {2}}), ErrorCode::kUnknownPartition, "no partition 2");
  CheckError(failure("hub", {.from = Position::AtSequence(1)}), ErrorCode::kPositionAhead, "past the end");
  CheckError(failure("hub", {.from = Position::AtSequence(-1)}), ErrorCode::kInvalidArgument, "start at 0");
  CheckError(failure("hub", {.fetch = {.when_expired = LossPolicy::kSkip}}), ErrorCode::kInvalidArgument, "on_skipped");

  Reader reader = broker.OpenReader("hub", {.partitions = {0}});
  CheckError(reader.Seek(1, Position::Latest()), ErrorCode::kUnknownPartition, "does not read partition 1");
  RequireOk(broker.admin().DeleteHub("hub"));
  CheckError(reader.Poll({.timeout = kPatience}).status(), ErrorCode::kUnknownHub, "hub 'hub' has been deleted");
}

TEST_CASE("a poll ends at its timeout, or when it is woken") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  Reader reader = broker.OpenReader("hub");
  CHECK(Unwrap(reader.Poll({.timeout = Duration(10)})).empty());
  auto polling = std::async(std::launch::async, [&] { return reader.Poll(); });
  CHECK(polling.wait_for(Duration(50)) == std::future_status::timeout);
  reader.Wake();
  CHECK(Unwrap(polling.get()).empty());
  SendNumbers(broker, 0, 1);
  CHECK(Unwrap(reader.Poll()).size() == 1);
}

TEST_CASE("a reader keeps its place across restarts, and can report a long outage") {
  BrokerProcess broker;
  broker.CreateHub("hub", 1);
  SendNumbers(broker, 0, 10);
  Reader patient = broker.OpenReader("hub");
  Reader impatient = broker.OpenReader("hub", {.from = Position::Latest(), .fetch = {.outage_timeout = Duration(50)}});
  CHECK(NextBodies(patient, 4) == Numbers(0, 4));
  broker.Kill();
  CheckError(impatient.Poll().status(), ErrorCode::kUnavailable, broker.address());
  broker.Start();
  SendNumbers(broker, 10, 20);
  CHECK(NextBodies(patient, 16) == Numbers(4, 20));
  WaitUntil("the outage is over", [&] { return impatient.Poll({.events_max = 1}).ok(); });
  CHECK(NextBodies(impatient, 9) == Numbers(11, 20));
}

TEST_CASE("prefetching is bounded, and fair among partitions") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 6);
  Producer producer = broker.OpenProducer("hub", {.batch_bytes_max = 1});
  for (int count = 0; count < 300; ++count) RequireOk(producer.Enqueue({std::string(16 * kKiB, 'x')}));
  RequireOk(producer.Close());

  const Proxy proxy(broker.address());
  Reader reader = Unwrap(Reader::Open("hub", {.connection = {.broker = proxy.address()},
                                              .fetch = {.fetch_bytes_max = 1, .prefetch_bytes_max = 64 * kKiB}}));
  WaitUntil("events are prefetched", [&] { return proxy.reply_bytes() >= 64 * kKiB; });
  std::set<PartitionId> seen;
  for (std::size_t count = 1; count <= 100; ++count) {
    seen.insert(Unwrap(reader.Poll({.events_max = 1}))[0].partition);
    REQUIRE(proxy.reply_bytes() < (count + 8) * 17 * kKiB);
  }
  CHECK(seen.size() == 6);
  CHECK(NextBodies(reader, 200).size() == 200);
}

TEST_CASE("a large reply that arrives slowly is not taken for silence") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  const std::string body(600 * kKiB, 'x');
  RequireOk(broker.OpenProducer("hub").Send({body}).status());
  Proxy proxy(broker.address());
  proxy.Set(Proxy::Mode::kTrickle);
  const ConnectionOptions connection{.broker = proxy.address(), .request_timeout = std::chrono::milliseconds(400)};
  Reader reader = Unwrap(Reader::Open("hub", {.connection = connection}));
  CHECK(NextBodies(reader, 1).at(0).size() == body.size());
}

}  // namespace braid::testing
