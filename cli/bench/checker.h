#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "braid/types.h"
#include "cli/bench/workload.h"

namespace braid::cli {

struct Verdict {
  std::uint64_t lost = 0;
  std::uint64_t duplicated = 0;
  // Came after a later event of the same producer and key, or in another partition than that key's other events.
  // Without keys, order is checked for each producer and partition.
  std::uint64_t reordered = 0;
  std::uint64_t damaged = 0;  // Not as sent. These count as lost too.

  bool clean() const { return *this == Verdict(); }
  friend bool operator==(const Verdict&, const Verdict&) = default;
};

// Compares what is read with what a workload sends. For one thread; those of several threads are merged at the end.
class Checker {
 public:
  // Every event's size and stamp are checked, and the key and whole body of one in this many.
  static constexpr std::uint64_t kComparedEvery = 64;

  // `workload` must outlive it.
  Checker(const Workload& workload, std::uint32_t partitions);
  static std::uint64_t BytesNeeded(const WorkloadOptions& options, std::uint32_t partitions);

  // Returns false for an event of another run, which is ignored.
  bool Check(PartitionId partition, std::optional<std::string_view> key, std::string_view body);
  // `other` must have read other partitions.
  void Merge(const Checker& other);
  Verdict verdict() const;

 private:
  // The events that must be in order.
  struct Lane {
    std::uint64_t next : 48 = 0;  // One more than the highest number so far.
    std::uint64_t partition : 16 = 0;
  };

  bool IsAsSent(const EventStamp& stamp, std::optional<std::string_view> key, std::string_view body) const;

  const Workload* workload_;
  std::uint32_t lanes_per_producer_;
  std::vector<Lane> lanes_;
  std::vector<std::uint64_t> seen_;  // A bit for each event.
  Verdict faults_;
};

}  // namespace braid::cli
