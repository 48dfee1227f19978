// Event Hubs' receivers: each reads one partition for a group, and may hold it by an owner level (an epoch).
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "broker/hub/hub.h"

namespace braid {

// Safe to call from any thread, and no call waits for the disk.
class Receivers {
 public:
  struct Request {
    std::string group;  // In any case.
    std::string client;
    std::optional<std::int64_t> owner_level;
    Callback<absl::Status> lost;  // If another takes the partition over. It must not call this object.
  };

  // A receiver's place, which it has until this is destroyed.
  class Seat {
   public:
    virtual ~Seat() = default;

    // Everything before `next` has been sent to the client.
    virtual void Delivered(Sequence next) = 0;
    // Retention removed the events from `wanted` up to `first` before it could be given them.
    virtual void Missed(Sequence wanted, Sequence first) = 0;
  };

  explicit Receivers(std::function<void(const std::string&)> warn) : warn_(std::move(warn)) {}

  // An owner level takes the partition from all who have none, or one that is no higher. kPartitionLost if it is held
  // by a higher one, or by any when this has none.
  absl::StatusOr<std::unique_ptr<Seat>> Admit(const Hub& hub, PartitionId partition, Request request);

 private:
  class TakenSeat;
  using Place = std::tuple<HubId, std::string, PartitionId>;

  const std::function<void(const std::string&)> warn_;
  std::mutex mutex_;
  std::uint64_t last_id_ = 0;
  std::map<Place, std::map<std::uint64_t, Request>> seated_;
};

}  // namespace braid
