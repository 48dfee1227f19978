#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "braid/consumer.h"
#include "braid/producer.h"

namespace braid::cli {

// The hub where a group parks the batches that it cannot handle.
class DeadLetterHub {
 public:
  struct Origin {
    std::string hub;
    std::string group;
  };

  // Refuses a buffered hub, which could lose an event after its checkpoint had moved on, and one with a key schema,
  // which could refuse or replace it.
  static absl::StatusOr<DeadLetterHub> Open(const std::string& hub, Origin origin, ConnectionOptions connection);

  // Returns once all the events are on disk, with their keys, bodies and properties. Properties named dead_letter.*
  // say where each came from and why. After a failure, some may have been stored.
  absl::Status Park(std::span<const ReceivedEvent> events, const std::string& reason);

  const std::string& name() const { return producer_.hub().name; }

 private:
  DeadLetterHub(Producer producer, Origin origin) : producer_(std::move(producer)), origin_(std::move(origin)) {}

  absl::Status Enqueue(const ReceivedEvent& event, const std::string& reason);

  Producer producer_;
  Origin origin_;
};

}  // namespace braid::cli
