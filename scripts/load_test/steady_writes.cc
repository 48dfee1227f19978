#include "scripts/load_test/steady_writes.h"

#include <poll.h>
#include <unistd.h>

#include <deque>
#include <random>
#include <thread>

#include "braid/producer.h"
#include "cli/bench/latency_histogram.h"
#include "protocol/error.h"
#include "protocol/steady_time.h"

namespace braid::probe {
namespace {

constexpr auto kWriteInterval = std::chrono::microseconds(200);
constexpr std::size_t kSteadyBodyBytes = 100;

// False at the end of the input.
bool FollowPhases(std::deque<cli::LatencyHistogram>& phases) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, 0) <= 0) return true;
  if (char byte = 0; read(STDIN_FILENO, &byte, 1) != 1) return false;
  phases.emplace_back();
  return true;
}

}  // namespace

absl::StatusOr<json::object> MeasureSteadyWrites(const NumberedStream& stream) {
  std::deque<cli::LatencyHistogram> phases(1);
  const ProducerOptions options{.connection = stream.hub.connection, .stop_on_failure = true};
  BRAID_ASSIGN_OR_RETURN(Producer producer, Producer::Open(stream.hub.name, options));
  std::mt19937_64 random(stream.keys);
  for (SteadyTime due = SteadyClock::now(); FollowPhases(phases); due += kWriteInterval) {
    std::string body;
    AppendFiller(body, kSteadyBodyBytes, random());
    std::this_thread::sleep_until(due);
    const auto record = [&phase = phases.back(), due](const SendResult&) { phase.Record(SteadyClock::now() - due); };
    BRAID_RETURN_IF_ERROR(
        producer.Send({.body = body}, {.partition_key = KeyNumbered(random() % stream.keys)}, record));
  }
  BRAID_RETURN_IF_ERROR(producer.Close());
  json::array figures;
  for (const cli::LatencyHistogram& phase : phases) {
    figures.push_back(
        json::object{{"writes", phase.count()}, {"p99", std::chrono::duration<double>(phase.Quantile(0.99)).count()}});
  }
  return json::object{{"phases", std::move(figures)}};
}

}  // namespace braid::probe
