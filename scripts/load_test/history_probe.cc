#include "scripts/load_test/history_probe.h"

#include <deque>
#include <random>

#include "braid/producer.h"
#include "braid/query.h"
#include "protocol/error.h"

namespace braid::probe {
namespace {

constexpr std::size_t kStreamBodyBytes = 100;
constexpr std::uint32_t kNewestEvents = 20;
constexpr std::size_t kScannedEventsMax = 4096;

std::string StreamBody(std::uint64_t number) {
  std::string body = fmt::format("{} ", number);
  AppendFiller(body, kStreamBodyBytes - body.size(), number);
  return body;
}

// The newest first.
std::deque<std::string> NewestBodies(const NumberedStream& stream, std::uint64_t key) {
  std::deque<std::string> bodies;
  for (std::uint64_t left = ((stream.events - 1 - key) / stream.keys) + 1; left > 0 && bodies.size() < kNewestEvents;) {
    bodies.push_back(StreamBody(key + (--left * stream.keys)));
  }
  return bodies;
}

absl::Status WrongHistory(std::uint64_t key) {
  return Error(ErrorCode::kDamaged, "the newest events of key {} are not those that were sent", KeyNumbered(key));
}

}  // namespace

absl::Status FillStream(const NumberedStream& stream, std::uint64_t first) {
  const ProducerOptions options{.connection = stream.hub.connection, .stop_on_failure = true};
  BRAID_ASSIGN_OR_RETURN(Producer producer, Producer::Open(stream.hub.name, options));
  for (std::uint64_t number = first; number < stream.events; ++number) {
    BRAID_RETURN_IF_ERROR(
        producer.Enqueue({.body = StreamBody(number)}, {.partition_key = KeyNumbered(number % stream.keys)}));
  }
  BRAID_RETURN_IF_ERROR(producer.Close());
  return AwaitIndex(stream.hub);
}

absl::StatusOr<double> MedianQuerySeconds(const NumberedStream& stream, std::size_t queries, std::uint64_t seed) {
  BRAID_ASSIGN_OR_RETURN(const QueryClient client,
                         QueryClient::Open(stream.hub.name, {.connection = stream.hub.connection}));
  std::mt19937_64 random(seed);
  std::vector<std::pair<std::uint64_t, std::deque<std::string>>> expected(queries);
  for (auto& [key, bodies] : expected) {
    key = random() % stream.keys;
    bodies = NewestBodies(stream, key);
  }
  return MedianSecondsFor(queries, [&](std::size_t i) -> absl::Status {
    const auto& [key, bodies] = expected[i];
    BRAID_ASSIGN_OR_RETURN(const Page page,
                           client.Query({.key = KeyNumbered(key), .descending = true, .limit = kNewestEvents}));
    return std::ranges::equal(page.events, bodies, {}, &ReceivedEvent::body) ? absl::OkStatus() : WrongHistory(key);
  });
}

absl::StatusOr<double> ScanSeconds(const NumberedStream& stream, std::uint64_t seed) {
  const std::uint64_t key = std::mt19937_64(seed)() % stream.keys;
  const std::string wanted = KeyNumbered(key);
  BRAID_ASSIGN_OR_RETURN(Reader reader,
                         Reader::Open(stream.hub.name, {.connection = stream.hub.connection, .stop_at_end = true}));
  return SecondsFor([&]() -> absl::Status {
    std::deque<std::string> bodies;
    while (!reader.finished()) {
      BRAID_ASSIGN_OR_RETURN(const Events events, reader.Poll({.events_max = kScannedEventsMax}));
      for (const ReceivedEvent& event : events) {
        if (event.key == wanted) bodies.emplace_front(event.body);
      }
    }
    bodies.resize(std::min<std::size_t>(bodies.size(), kNewestEvents));
    return bodies == NewestBodies(stream, key) ? absl::OkStatus() : WrongHistory(key);
  });
}

}  // namespace braid::probe
