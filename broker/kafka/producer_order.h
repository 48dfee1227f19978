#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "protocol/record_batch.h"

namespace braid::kafka {

// Kafka lets a producer that a partition does not know start at any number. If its first batch were refused for now,
// the one behind it could then be stored first. So a connection notes which of its batches is still owed an answer.
class ProducerOrder {
 public:
  using Place = std::pair<HubId, PartitionId>;

  // Whether the batch is the oldest unanswered, as ProduceEntry means it.
  bool Sending(Place place, const ProducerStamp& stamp) {
    if (stamp.id < 0) return true;
    ProducerStamp& oldest = oldest_[place];
    if (oldest.id != stamp.id || oldest.epoch != stamp.epoch) oldest = stamp;
    return oldest.first_number == stamp.first_number;
  }

  // It was stored, or will not be sent again.
  void Settled(Place place, const ProducerStamp& stamp) {
    const auto oldest = oldest_.find(place);
    if (oldest != oldest_.end() && oldest->second == stamp) oldest_.erase(oldest);
  }

 private:
  absl::flat_hash_map<Place, ProducerStamp> oldest_;
};

}  // namespace braid::kafka
