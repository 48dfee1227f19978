#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "protocol/units.h"

namespace braid {

inline constexpr std::uint64_t kSegmentBytesDefault = 128 * kMiB;
inline constexpr std::uint64_t kJournalBytesDefault = 128 * kMiB;

struct LogOptions {
  std::uint64_t segment_bytes = kSegmentBytesDefault;
  std::uint64_t journal_bytes = kJournalBytesDefault;
  std::optional<std::uint64_t> disk_reserve;  // By default a twentieth of the disk, and at most 1 GiB.
  // A partition with this much to commit syncs its own segment: one more sync then costs less than writing twice.
  std::size_t direct_bytes_min = 128 * kKiB;
  std::size_t index_interval_bytes = 64 * kKiB;
  std::size_t open_files_max = 1024;
  // How many rows one pass of compaction can tell apart. These fill a map of 2^20 slots, which is 25 MiB.
  std::size_t compaction_rows_max = 900'000;
  // Without threads, reads run in the caller, and the owner calls CommitRound() and Maintain() itself.
  bool threads = true;
  std::function<Timestamp()> clock = Now;
  // Told of damage, repairs and failures, from any thread.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

}  // namespace braid
