#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <optional>

#include "braid/producer.h"
#include "cli/bench/latency_histogram.h"
#include "cli/bench/workload.h"

namespace braid::cli {

struct Pace {
  std::optional<std::uint64_t> rate;  // Events a second, from all producers together.
  bool one_at_a_time = false;         // Whether each producer waits for an acknowledgement before its next send.
};

// Sends one producer's share of a workload, which must outlive it.
class LoadSender {
 public:
  LoadSender(Producer producer, const Workload& workload, std::uint32_t index, Pace pace)
      : workload_(&workload), index_(index), pace_(pace), producer_(std::move(producer)) {}

  // Returns when every event is acknowledged, or one has failed.
  absl::Status Run(BenchClock::time_point start);

  // These two are for any thread.
  void Abort();
  std::uint64_t acknowledged() const { return producer_.progress().acknowledged; }

  // After Run. From when a send was due (or, without a rate, began) to its acknowledgement.
  const LatencyHistogram& latencies() const { return latencies_; }
  BenchClock::time_point finished() const { return finished_; }

 private:
  BenchClock::time_point WaitUntilDue(BenchClock::time_point start, std::uint64_t number);
  absl::Status SendTimed(const Event& event, const SendOptions& options, BenchClock::time_point since);

  const Workload* workload_;
  std::uint32_t index_;
  Pace pace_;
  std::atomic<bool> aborted_ = false;
  BenchClock::time_point last_clock_reading_;
  BenchClock::time_point finished_;
  alignas(64) LatencyHistogram latencies_;  // Written on the producer's thread, so on a cache line of its own.
  alignas(64) Producer producer_;           // Last, because its callbacks use the rest.
};

}  // namespace braid::cli
