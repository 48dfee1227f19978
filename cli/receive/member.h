// One member of a group: takes a batch, has it handled, and only then checkpoints it.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "braid/consumer.h"

namespace braid::cli {

struct MemberPlan {
  std::string hub;
  std::string group;
  GroupOptions options;
  std::size_t batch_events = 0;
  std::optional<std::uint64_t> count;
  std::optional<Duration> idle_exit;
  // Whether a batch that cannot be checkpointed is a failure. Otherwise it is left out of the count, and comes again.
  bool must_checkpoint = false;
};

class Member {
 public:
  // Returns whether it finished with batch(), which is then checkpointed.
  using Handler = std::function<absl::StatusOr<bool>(Member&)>;

  // Joins, runs until the plan's count or idle time or a signal, and leaves.
  static absl::Status Run(MemberPlan plan, const Handler& handler);

  std::span<const ReceivedEvent> batch() const { return batch_; }
  // Waits, while letting go of partitions that are revoked: their events leave batch(). Returns early if that empties
  // it, or at a signal.
  absl::Status Pause(Duration pause);

 private:
  using Clock = std::chrono::steady_clock;

  explicit Member(MemberPlan plan) : plan_(std::move(plan)) {}

  GroupConsumer& consumer() { return *consumer_; }
  absl::Status HandleBatches(const Handler& handler);
  absl::Status CheckpointBatch();
  bool IdleForLongEnough();
  void Drop(std::span<const PartitionId> partitions, Revocation how);

  MemberPlan plan_;
  std::vector<ReceivedEvent> batch_;
  std::uint64_t handled_ = 0;
  std::optional<Clock::time_point> idle_since_;
  std::unique_ptr<GroupConsumer> consumer_;
};

}  // namespace braid::cli
