// Prints a hub's events as a member of a group, until it has caught up:  consume_readings 127.0.0.1:7400 telemetry app
// Run it again, and it goes on from where it stopped.
#include <chrono>
#include <iostream>

#include "braid/consumer.h"

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: consume_readings BROKER HUB GROUP\n";
    return 2;
  }
  braid::GroupOptions options{.connection = {.broker = argv[1]}};
  options.on_assigned = [](std::span<const braid::AssignedPartition> partitions) {
    std::cerr << "took up " << partitions.size() << " partitions\n";
  };
  absl::StatusOr<braid::GroupConsumer> consumer = braid::GroupConsumer::Join(argv[2], argv[3], options);
  if (!consumer.ok()) return Fail(consumer.status());

  // Each poll tells the consumer that the last one's events are finished, and so may be checkpointed.
  for (bool idle = false; !idle;) {
    const absl::StatusOr<braid::Events> events = consumer->Poll({.timeout = std::chrono::seconds(1)});
    if (!events.ok()) return Fail(events.status());
    for (const braid::ReceivedEvent& event : *events) std::cout << event.key.value_or("-") << ' ' << event.body << '\n';
    std::cout.flush();
    idle = events->empty() && consumer->settled();
  }
  if (const absl::Status closed = consumer->Close(); !closed.ok()) return Fail(closed);
}
