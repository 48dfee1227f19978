// What the tests of readers and of groups share. Their hub is called "hub".
#pragma once

#include <string>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/testing.h"

namespace braid::testing {

inline constexpr Duration kPatience = std::chrono::minutes(1);

// Sends the numbers from `from` up to `to` to each partition.
inline void SendNumbers(const BrokerProcess& broker, int from, int to) {
  Producer producer = broker.OpenProducer("hub");
  const std::vector<std::string> bodies = Numbers(from, to);
  std::vector<RoutedEvent> events;
  for (PartitionId partition = 0; partition < producer.hub().partitions; ++partition) {
    for (const std::string& body : bodies) events.push_back({{body}, {.partition = partition}});
  }
  producer.SendAll(events);
  RequireOk(producer.Close());
}

// The bodies of exactly the next `count` events.
template <typename Consumer>
std::vector<std::string> NextBodies(Consumer& consumer, std::size_t count) {
  std::vector<std::string> bodies;
  while (bodies.size() < count) {
    const Events events = Unwrap(consumer.Poll({.timeout = kPatience, .events_max = count - bodies.size()}));
    REQUIRE(!events.empty());
    for (const ReceivedEvent& event : events) bodies.emplace_back(event.body);
  }
  return bodies;
}

}  // namespace braid::testing
