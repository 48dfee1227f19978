#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "protocol/units.h"

namespace braid {

struct KeyOptions {
  std::filesystem::path directory;
  std::uint64_t memory = 256 * kMiB;
  // Producers are slowed while this much has been acknowledged and not indexed.
  std::uint64_t lag_bytes_max = 128 * kMiB;
  // An append that has waited this long for the index is refused, to be sent again.
  Duration hold_max = std::chrono::seconds(5);
  // These bound what a start after a crash has to index again. Less than the minimum is flushed only once in 60
  // intervals, since a few flushes of any size make RocksDB rewrite a whole level.
  Duration flush_interval = std::chrono::seconds(10);
  std::uint64_t unflushed_bytes_min = 16 * kMiB;
  std::uint64_t unflushed_bytes_max = kGiB;
  // A hub's expired entries are left to ordinary compaction while it has less key data than this.
  std::uint64_t sweep_bytes_min = 256 * kKiB;
  int open_files_max = 256;
  // For indexing, and as many for queries. With none, queries run in the caller, and the owner calls IndexOnce() and
  // Maintain() itself.
  unsigned threads = 2;
  // Whether partitions start suspended, until this node takes them.
  bool clustered = false;
  // Told of large keys, repairs and failures, from any thread.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<void(const std::string&)> inform = [](const std::string&) {};

  // The shares of `memory`. The rest is for writes under way, RocksDB's compactions and the allocator's slack.
  std::uint64_t recent_postings_bytes() const { return memory / 6; }
  std::uint64_t write_buffers_bytes() const { return memory / 5; }
  std::uint64_t cache_bytes() const { return memory / 4; }
};

}  // namespace braid
