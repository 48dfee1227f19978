// A LocalStore on a FakeDisk, with no threads and a clock that moves only when told.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/log/local_store.h"
#include "tests/broker/log/fake_disk.h"
#include "tests/support/testing.h"

namespace braid::testing {

inline constexpr HubId kHub{1};

struct StoredEvent {
  Sequence sequence = 0;
  Timestamp enqueued;
  std::string body;
  std::string key;
  std::string sort_key;
  bool deletes = false;

  friend bool operator==(const StoredEvent&, const StoredEvent&) = default;
};

Buffer BatchOf(const std::vector<std::string>& bodies, ProducerStamp producer = {});
std::vector<StoredEvent> EventsIn(const Buffer& stored_batches);
Sequence SequenceAfter(const Buffer& stored_batches);
Sequence SeekTo(PartitionLog& log, Timestamp time);
absl::Status TrimTo(PartitionLog& log, Sequence first);
absl::StatusOr<Buffer> ReadOnce(PartitionLog& log, Sequence from, std::size_t bytes_max = kMiB);
// From `from` to the end.
absl::StatusOr<std::vector<StoredEvent>> ReadAll(PartitionLog& log, Sequence from, std::size_t bytes_max = kMiB);

class LogRig {
 public:
  explicit LogRig(std::uint32_t seed = Seed());

  // Opens the store with `hubs`.
  absl::Status Start();
  void Crash(FakeDisk::Loss loss);
  void Restart(FakeDisk::Loss loss);
  void StopCleanly();

  PartitionLog& log(PartitionId partition = 0, HubId hub = kHub) { return *logs.at(hub).at(partition); }
  // Appends to partition 0 of kHub, and commits.
  absl::StatusOr<Appended> Append(Buffer batch, bool oldest_unanswered = true);
  void Commit();
  // Moves the clock, and lets the upkeep and what it asks for run.
  void Pass(Duration time);
  bool Warned(std::string_view words) const;

  FakeDisk disk;
  LogOptions options;
  Timestamp now = FromMicroseconds(1'800'000'000'000'000);
  std::map<HubId, HubSettings> hubs{{kHub, {.name = "orders", .partitions = 1}}};
  std::vector<std::string> warnings;
  std::unique_ptr<LocalStore> store;
  std::map<HubId, std::vector<std::shared_ptr<PartitionLog>>> logs;
};

}  // namespace braid::testing
