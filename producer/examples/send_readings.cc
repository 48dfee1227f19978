// Sends a few readings to a hub that exists:  send_readings 127.0.0.1:7400 telemetry
#include <iostream>
#include <string>
#include <vector>

#include "braid/producer.h"

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: send_readings BROKER HUB\n";
    return 2;
  }
  absl::StatusOr<braid::Producer> producer = braid::Producer::Open(argv[2], {.connection = {.broker = argv[1]}});
  if (!producer.ok()) return Fail(producer.status());

  // One event, waiting until it is on disk. Events with the same key stay in order.
  const std::vector<braid::Property> properties{{"unit", "celsius"}};
  const braid::Event event{.body = R"({"temperature": 21.5})", .properties = properties};
  const braid::SendResult receipt = producer->Send(event, {.partition_key = "device-123"});
  if (!receipt.ok()) return Fail(receipt.status());
  std::cout << "stored in partition " << receipt->partition << " at sequence " << receipt->sequence << '\n';

  // Many events, without waiting for each. They are batched, and Close() reports any that failed.
  for (int device = 0; device < 99; ++device) {
    const std::string key = "device-" + std::to_string(device);
    const absl::Status accepted = producer->Enqueue({.body = R"({"temperature": 20})"}, {.partition_key = key});
    if (!accepted.ok()) return Fail(accepted);
  }
  if (const absl::Status closed = producer->Close(); !closed.ok()) return Fail(closed);
  std::cout << "sent " << producer->progress().acknowledged << " events\n";
}
