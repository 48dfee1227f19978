// One run of `braid bench`: its threads, its phases and its clock.
#pragma once

#include <absl/status/statusor.h>

#include "braid/admin.h"
#include "cli/bench/checker.h"
#include "cli/bench/latency_histogram.h"
#include "cli/bench/load_sender.h"
#include "cli/bench/workload.h"

namespace braid::cli {

struct BenchPlan {
  ConnectionOptions connection;
  WorkloadOptions workload;
  Pace pace;
  std::uint32_t readers = 1;    // No more than there are partitions.
  bool read_alongside = false;  // Or else afterwards, as a catch-up read.
};

struct BenchPhase {
  std::uint64_t events = 0;
  std::chrono::duration<double> time{0};
  LatencyHistogram latencies;
};

struct BenchResult {
  BenchPhase sending;
  std::optional<BenchPhase> indexing;  // From the first send until the index had every event, if the hub has one.
  BenchPhase reading;
  Verdict verdict;
  absl::Status first_skip;  // Why the broker could not give back some events, if it said.
};

// `hub` is as it stands now: only events after its present ends are read. Fails if a stop signal arrives.
absl::StatusOr<BenchResult> RunBenchPlan(const BenchPlan& plan, const Admin& admin, const HubInfo& hub);

}  // namespace braid::cli
