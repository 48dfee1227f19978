#include "tests/support/broker_process.h"
#include "tests/support/testing.h"

namespace braid::testing {

TEST_CASE("the examples send events, consume them once, and explain a failure") {
  const BrokerProcess broker;
  const auto run = [&](const std::vector<std::string>& arguments, int expected_status) {
    const std::filesystem::path file = broker.directory() / "output";
    const int status = ChildProcess(arguments, {}, file).Wait();
    std::string output = ReadWholeFile(file);
    INFO(output);
    REQUIRE(status == expected_status);
    return output;
  };
  const std::vector<std::string> send{EXAMPLE_PRODUCER, broker.address(), "telemetry"};
  const std::vector<std::string> consume{EXAMPLE_CONSUMER, broker.address(), "telemetry", "app"};

  CHECK_THAT(run(send, 1), Catch::Contains("'telemetry'"));
  broker.CreateHub("telemetry", 4);
  CHECK_THAT(run(send, 0), Catch::Contains("at sequence 0\nsent 100 events\n"));
  const std::string output = run(consume, 0);
  CHECK_THAT(output, Catch::Contains("device-123 {\"temperature\": 21.5}\n"));
  CHECK(std::ranges::count(output, '{') == 100);
  CHECK(run(consume, 0) == "took up 4 partitions\n");
}

TEST_CASE("the table example writes, changes, deletes and lists rows") {
  const BrokerProcess broker;
  const std::filesystem::path file = broker.directory() / "output";
  CHECK(ChildProcess({EXAMPLE_TABLE, broker.address(), "orders"}, {}, file).Wait() == 0);
  CHECK(ReadWholeFile(file) == R"(that order is already there
{"customer": "ada", "date": "2026-01-20", "total": 30}
{"customer": "ada", "date": "2026-01-05", "total": 0}
)");
}

}  // namespace braid::testing
