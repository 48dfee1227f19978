#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <memory>
#include <vector>

#include "braid/admin.h"
#include "braid/consumer.h"
#include "cli/bench/checker.h"
#include "cli/bench/latency_histogram.h"
#include "cli/bench/workload.h"

namespace braid::cli {

// Reads and checks some of a hub's partitions. The workload must outlive it.
class LoadReader {
 public:
  // `before` is the hub as it was before anything was sent. Reader `index` of `count` takes every count-th partition.
  LoadReader(const Workload& workload, const HubInfo& before, std::uint32_t index, std::uint32_t count);

  absl::Status Open(const ConnectionOptions& connection);
  // Reads until it has passed the ends given to StopAt.
  absl::Status Run();

  // These three are for any thread, after Open.
  void StopAt(const HubInfo& after);
  void Abort();
  std::uint64_t events_read() const { return events_read_; }

  // After Run.
  const Checker& checker() const { return checker_; }
  const LatencyHistogram& latencies() const { return latencies_; }  // From sending to reading.
  BenchClock::time_point finished() const { return finished_; }
  const absl::Status& first_skip() const { return first_skip_; }  // Why events could not be read, if any could not.

 private:
  void Take(const Events& events);
  bool ReachedEnds() const;

  std::string hub_;
  std::vector<PartitionInfo> starts_;
  std::vector<PartitionInfo> ends_;  // Of every partition, once `ends_known_`.
  std::atomic<bool> ends_known_ = false;
  std::atomic<bool> aborted_ = false;
  std::atomic<std::uint64_t> events_read_ = 0;
  Checker checker_;
  LatencyHistogram latencies_;
  BenchClock::time_point finished_;
  absl::Status first_skip_;
  std::optional<Reader> reader_;
};

}  // namespace braid::cli
