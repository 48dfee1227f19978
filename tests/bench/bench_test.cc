#include <algorithm>
#include <cmath>
#include <random>

#include "cli/bench/checker.h"
#include "cli/bench/latency_histogram.h"
#include "cli/bench/workload.h"
#include "tests/support/testing.h"

namespace braid::cli {
namespace {

constexpr std::uint32_t kPartitions = 4;

struct SentEvent {
  EventStamp stamp;
  PartitionId partition = 0;
  std::optional<std::string_view> key;
  std::string body;
};

// Each producer's events, one producer after another.
std::vector<SentEvent> EventsOf(const Workload& workload) {
  std::vector<SentEvent> events;
  for (std::uint32_t producer = 0; producer < workload.options().producers; ++producer) {
    for (std::uint64_t number = 0; number < workload.EventsOf(producer); ++number) {
      const EventStamp stamp = workload.StampFor(producer, number);
      const auto partition =
          static_cast<PartitionId>((workload.options().keys != 0 ? stamp.key : number) % kPartitions);
      events.push_back({stamp, partition, workload.KeyText(stamp.key), workload.blank_body()});
      Workload::WriteStamp(events.back().body, stamp, BenchClock::now());
    }
  }
  return events;
}

// As two readers see them, each with half of the partitions.
Verdict Judge(const Workload& workload, const std::vector<SentEvent>& events) {
  std::vector<Checker> checkers(2, Checker(workload, kPartitions));
  for (const SentEvent& event : events) checkers[event.partition % 2].Check(event.partition, event.key, event.body);
  checkers[0].Merge(checkers[1]);
  return checkers[0].verdict();
}

TEST_CASE("the checker finds each planted fault, and nothing else") {
  const std::uint32_t keys = GENERATE(0, 1, 7);
  const std::size_t size = GENERATE(16, 20, 100);
  CAPTURE(keys, size);
  const Workload workload({.run = 1, .events = 1000, .size = size, .keys = keys, .producers = 3});
  std::vector<SentEvent> events = EventsOf(workload);
  REQUIRE(events.size() == 1000);
  std::mt19937 random(testing::Seed());
  const auto chosen = events.begin() + 1 + static_cast<std::ptrdiff_t>(random() % 100);
  Verdict expected;

  SECTION("partitions may interleave in any way") { std::ranges::stable_sort(events, {}, &SentEvent::partition); }
  SECTION("the events of others are ignored") {
    const Workload other({.run = 2, .events = 10, .size = size});
    std::ranges::move(EventsOf(other), std::back_inserter(events));
    events.push_back({.body = "short"});
  }
  SECTION("lost, also at either end") {
    events.erase(chosen);
    events.erase(events.begin());
    events.pop_back();
    expected.lost = 3;
  }
  SECTION("duplicated") {
    events.push_back(*chosen);
    expected.duplicated = 1;
  }
  SECTION("a duplicate does not make up for a loss") {
    events.back() = *chosen;
    expected = {.lost = 1, .duplicated = 1};
  }
  SECTION("reordered") {
    std::rotate(chosen, chosen + 1, events.end());
    expected.reordered = 1;
  }
  SECTION("of the wrong size") {
    chosen->body += 'x';
    expected = {.lost = 1, .damaged = 1};
  }
  SECTION("with the wrong key") {
    events[0].key = "other";
    expected = {.lost = 1, .damaged = 1};
  }
  SECTION("with a number that was never sent") {
    Workload::WriteStamp(chosen->body, {.run = 1, .number = 1'000'000}, {});
    expected = {.lost = 1, .damaged = 1};
  }
  CHECK(Judge(workload, events) == expected);
}

TEST_CASE("the checker finds a changed body, and a key that is in two partitions") {
  const Workload workload({.run = 1, .events = 100, .size = 100, .keys = 1});
  std::vector<SentEvent> events = EventsOf(workload);
  events[Checker::kComparedEvery].body.back() ^= 1;
  events.back().partition = GENERATE(1, 2);  // Of the other reader, and of the same.
  CHECK(Judge(workload, events) == Verdict{.lost = 1, .reordered = 1, .damaged = 1});
}

TEST_CASE("keys follow Zipf's law") {
  const double skew = GENERATE(0.0, 0.5, 1.0, 2.0);
  constexpr std::uint32_t kKeys = 50;
  constexpr double kDraws = 200'000;
  const Workload workload({.keys = kKeys, .skew = skew});
  std::vector<double> counts(kKeys);
  for (std::uint64_t number = 0; number < 200'000; ++number) ++counts.at(workload.StampFor(0, number).key);
  double total = 0;
  for (std::uint32_t key = 0; key < kKeys; ++key) total += std::pow(key + 1, -skew);
  for (std::uint32_t key = 0; key < kKeys; ++key) {
    const double expected = kDraws * std::pow(key + 1, -skew) / total;
    CAPTURE(skew, key);
    CHECK(std::abs(counts[key] - expected) < 5 * std::sqrt(expected));
  }
  CHECK(workload.KeyText(7) == "key-07");
}

TEST_CASE("quantiles are within 0.4% of the exact ones, at any scale") {
  std::mt19937_64 random(testing::Seed());
  std::vector<std::int64_t> values;
  std::vector<LatencyHistogram> halves(2);
  for (std::size_t i = 0; i < 4096; ++i) {
    values.push_back(static_cast<std::int64_t>(random() >> (1 + (random() % 63))));
    halves[i % 2].Record(std::chrono::nanoseconds(values.back()));
  }
  halves[0].Merge(halves[1]);
  std::ranges::sort(values);
  for (std::size_t rank = 1; rank <= values.size(); rank += 13) {
    const auto exact = static_cast<double>(values[rank - 1]);
    const auto found = static_cast<double>(halves[0].Quantile(static_cast<double>(rank) / 4096).count());
    CHECK(std::abs(found - exact) <= exact * 0.004);
  }
  CHECK(halves[0].max().count() == values.back());
  CHECK(LatencyHistogram().Quantile(0.5).count() == 0);
}

}  // namespace
}  // namespace braid::cli
