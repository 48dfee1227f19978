#include <future>
#include <random>

#include "protocol/units.h"
#include "tests/support/broker_process.h"
#include "tests/support/loopback_server.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

// Each result is filled in by its callback.
void SendEach(Producer& producer, const std::vector<std::string>& bodies, std::deque<SendResult>& results) {
  for (const std::string& body : bodies) {
    RequireOk(producer.Send({body}, {}, [&slot = results.emplace_back()](const SendResult& result) { slot = result; }));
  }
}

std::uint64_t StoredEvents(const BrokerProcess& broker) { return Unwrap(broker.admin().ShowHub("hub")).events; }

}  // namespace

TEST_CASE("every event is stored once and in order while the broker is killed again and again") {
  BrokerProcess broker;
  broker.CreateHub("hub", 4);
  Producer producer = broker.OpenProducer("hub", {.batch_bytes_max = 2 * kKiB, .memory_bytes_max = 256 * kKiB});
  std::atomic<int> wrong_receipts = 0;
  std::jthread sender([&](const std::stop_token& stop) {
    for (int number = 0; number % 4 != 0 || !stop.stop_requested(); ++number) {
      const auto check = [&wrong_receipts, number](const SendResult& result) {
        if (!result.ok() || result->sequence != number / 4) ++wrong_receipts;
      };
      producer.Send({std::to_string(number / 4)}, {.partition = number % 4}, check).IgnoreError();
    }
  });
  std::mt19937 random(Seed());
  for (int round = 0; round < 6; ++round) {
    const std::uint64_t target = producer.progress().acknowledged + 1 + random() % 10'000;
    WaitUntil("more is acknowledged", [&] { return producer.progress().acknowledged >= target; });
    if (round == 3) {
      broker.Stop();
    } else {
      broker.Kill();
    }
    broker.Start();
  }
  sender = {};
  RequireOk(producer.Close());
  CHECK(wrong_receipts == 0);
  const std::vector<std::string> expected = Numbers(0, static_cast<int>(producer.progress().accepted / 4));
  for (const auto& bodies : broker.ReadBodies("hub")) CHECK((bodies == expected));
}

TEST_CASE("an event whose acknowledgement is lost is not stored twice, even across a restart") {
  BrokerProcess broker;
  broker.CreateHub("hub", 1);
  Proxy proxy(broker.address());
  std::deque<SendResult> results;
  Producer producer = Unwrap(Producer::Open("hub", {.connection = {.broker = proxy.address()}, .batch_bytes_max = 1}));
  proxy.Set(Proxy::Mode::kDropReplies);
  SendEach(producer, Numbers(0, 12), results);
  WaitUntil("five batches are stored", [&] { return StoredEvents(broker) == 5; });
  CHECK(producer.progress().acknowledged == 0);
  proxy.Set(Proxy::Mode::kFreeze);
  if (GENERATE(false, true)) {
    broker.Kill();
    broker.Start();
  }
  proxy.Cut();
  proxy.Set(Proxy::Mode::kForward);
  RequireOk(producer.Flush());
  for (std::size_t index = 0; index < results.size(); ++index) {
    CHECK(Unwrap(results[index]).sequence == static_cast<Sequence>(index));
  }
  CHECK(broker.ReadBodies("hub").at(0) == Numbers(0, 12));
}

TEST_CASE("a delivery time-out says whether the event may have been stored") {
  BrokerProcess broker;
  broker.CreateHub("hub", 1);
  Proxy proxy(broker.address());
  Producer direct = broker.OpenProducer("hub", {.delivery_timeout = Duration(300)});
  Producer deaf =
      Unwrap(Producer::Open("hub", {.connection = {.broker = proxy.address()}, .delivery_timeout = Duration(300)}));

  proxy.Set(Proxy::Mode::kDropReplies);
  const absl::Status unanswered = deaf.Send({"0"}).status();
  CheckError(unanswered, ErrorCode::kTimedOut, "within 300ms: the broker has not answered; the event may have been");
  CHECK(MayHaveBeenStored(unanswered));
  WaitUntil("it is stored", [&] { return StoredEvents(broker) == 1; });

  broker.Kill();
  const absl::Status unsent = direct.Send({"never"}).status();
  CheckError(unsent, ErrorCode::kTimedOut, "connection refused; the event was not stored");
  CHECK(!MayHaveBeenStored(unsent));
  broker.Start();
  CHECK(broker.ReadBodies("hub").at(0) == Numbers(0, 1));
  WaitUntil("the producer works again", [&] { return direct.Send({"later"}).ok(); });
}

TEST_CASE("events that the broker refuses fail alone, or stop the producer if it is asked to") {
  BrokerProcess broker;
  broker.CreateHub("hub", 1);
  const bool stop = GENERATE(false, true);
  std::deque<SendResult> results;
  Producer producer = broker.OpenProducer(
      "hub", {.compression = Compression::kZstd, .batch_bytes_max = 8 * kKiB, .stop_on_failure = stop});
  broker.Stop();  // It comes back with a lower limit than the producer knows of.
  const std::string large(5000, 'x');
  SendEach(producer, {"0", "1", "2", large, "3", large, "4", "5"}, results);
  broker.Start({{"BRAID_LIMITS_EVENT_BYTES_MAX", "4KiB"}});

  CheckError(producer.Flush(), ErrorCode::kLimitExceeded, "event_bytes_max");
  CheckError(results[3].status(), ErrorCode::kLimitExceeded, "the event was not stored");
  CHECK(Unwrap(results[2]).sequence == 2);
  CHECK(broker.ReadBodies("hub").at(0) == Numbers(0, stop ? 3 : 6));
  CHECK(producer.progress().failed == (stop ? 5 : 2));
  if (stop) {
    CHECK(producer.progress().first_failed == 3);
    CheckError(results[7].status(), ErrorCode::kCancelled, "an earlier event failed");
    CheckError(producer.Enqueue({"6"}), ErrorCode::kLimitExceeded);
  } else {
    CHECK(Unwrap(results[7]).sequence == 5);
    CHECK(Unwrap(producer.Send({"6"})).sequence == 6);
  }
}

TEST_CASE("aborting fails what is unanswered, and frees a sender that waits for memory") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  Producer producer = broker.OpenProducer("hub", {.memory_bytes_max = 4 * kKiB});
  broker.Pause();
  auto sender = std::async(std::launch::async, [&] {
    absl::Status status;
    while (status.ok()) status = producer.Enqueue({std::string(3000, 'x')});
    return status;
  });
  WaitUntil("the second event waits", [&] { return producer.progress().accepted == 2; });
  producer.Abort();
  CheckError(sender.get(), ErrorCode::kCancelled, "aborted");
  CheckError(producer.Close(), ErrorCode::kCancelled, "aborted");
  CHECK(producer.progress().failed == 2);
}

}  // namespace braid::testing
