// Measuring what one candidate key would do to a hub.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "braid/types.h"
#include "cli/advisor/field_reader.h"
#include "cli/advisor/value_counter.h"

namespace braid::cli {

struct Partitioning {
  std::uint32_t partitions = HubSettings().partitions;
  Partitioner partitioner = HubSettings().partitioner;
};

// Shares and skews are of the events that have a key, since a hub refuses the others.
struct KeyFigures {
  std::uint64_t events = 0;
  std::array<std::uint64_t, kKeyOutcomes> outcomes{};
  ValueCounts values;
  std::vector<std::uint64_t> loads;  // Events by partition. Always exact.
  std::uint64_t stretch_events = 0;
  double stretch_skew = 0;  // The mean skew within runs of `stretch_events`, or 0 if there are under two.

  std::uint64_t count(KeyOutcome outcome) const { return outcomes.at(static_cast<std::size_t>(outcome)); }
  std::uint64_t keyed() const { return count(KeyOutcome::kKey); }
  // Events with something at the path that cannot be a key.
  std::uint64_t invalid() const { return events - keyed() - count(KeyOutcome::kMissing); }
  double top_share() const;
  // The fullest partition over the mean.
  double skew() const;
};

class KeyMeter {
 public:
  KeyMeter(Partitioning partitioning, ExactBudget& budget);

  void Add(FoundKey key);
  // Those of the sample's `events` that it was not given lacked the key.
  KeyFigures Figures(std::uint64_t events) const;

 private:
  void AddToStretch(PartitionId partition);

  Partitioning partitioning_;
  KeyFigures figures_;
  ValueCounter values_;
  std::vector<std::uint32_t> stretch_loads_;
  std::uint64_t stretch_peaks_ = 0;  // The sum over whole stretches of their fullest partition's events.
};

}  // namespace braid::cli
