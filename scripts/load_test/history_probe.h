// A stream whose event N has key N % keys, so that every history is known without being kept.
#pragma once

#include "scripts/load_test/probe_support.h"

namespace braid::probe {

struct NumberedStream {
  ProbedHub hub;
  std::uint64_t events = 0;
  std::uint64_t keys = 0;  // No more than `events`.
};

// Sends the events from number `first` on, and waits for the index.
absl::Status FillStream(const NumberedStream& stream, std::uint64_t first);

// These give the seconds to get a random key's newest 20 events, and fail unless those are right.
absl::StatusOr<double> MedianQuerySeconds(const NumberedStream& stream, std::size_t queries, std::uint64_t seed);
absl::StatusOr<double> ScanSeconds(const NumberedStream& stream, std::uint64_t seed);

}  // namespace braid::probe
