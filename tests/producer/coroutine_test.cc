#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <thread>

#include "braid/producer_asio.h"
#include "tests/support/broker_process.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

constexpr int kCoroutines = 20;

// The least that a C++20 coroutine can be.
struct Detached {
  // NOLINTNEXTLINE(readability-identifier-naming): the language's name.
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

std::string PaddedBody(int number) { return fmt::format("{:1000}", number); }

Detached SendPlainly(Producer* producer, int number, std::atomic<int>* correct) {
  const SendResult refused = co_await producer->SendAsync({"x"}, {.partition = 9});
  const std::string body = PaddedBody(number);
  const SendResult result = co_await producer->SendAsync({.body = body}, {.partition_key = "device-123"});
  if (CodeOf(refused.status()) == ErrorCode::kUnknownPartition && result.ok() && result->sequence == number) ++*correct;
}

boost::asio::awaitable<void> SendFromAsio(Producer* producer, int number, std::atomic<int>* correct) {
  const std::thread::id home = std::this_thread::get_id();
  const std::string body = PaddedBody(number);
  const SendResult result = co_await AsyncSend(*producer, {.body = body}, {.partition_key = "device-123"});
  const SendResult refused = co_await AsyncSend(*producer, {"x"}, {.partition = 9});
  if (std::this_thread::get_id() == home && !refused.ok() && result.ok() && result->sequence == number) ++*correct;
}

}  // namespace

TEST_CASE("coroutines send in order, and wait for memory without blocking their thread") {
  const BrokerProcess broker;
  broker.CreateHub("hub", 1);
  std::atomic<int> correct = 0;
  boost::asio::io_context context;
  Producer producer = broker.OpenProducer("hub", {.memory_bytes_max = 4096});
  const bool with_asio = GENERATE(false, true);

  broker.Pause();
  for (int number = 0; number < kCoroutines; ++number) {
    if (with_asio) {
      boost::asio::co_spawn(context, SendFromAsio(&producer, number, &correct), boost::asio::detached);
    } else {
      SendPlainly(&producer, number, &correct);
    }
  }
  context.poll();
  CHECK(producer.progress().accepted == kCoroutines);
  CHECK(producer.progress().memory_bytes <= 4096);
  broker.Resume();
  context.run();
  RequireOk(producer.Flush());

  CHECK(correct == kCoroutines);
  CHECK(broker.ReadBodies("hub").at(0).back() == PaddedBody(kCoroutines - 1));
}

}  // namespace braid::testing
