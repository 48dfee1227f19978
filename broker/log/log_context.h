// What all the parts of one LocalStore share.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "broker/log/disk.h"
#include "broker/log/recently_used.h"
#include "broker/log/worker_pool.h"
#include "protocol/buffer.h"
#include "protocol/units.h"

namespace braid {

struct LogOptions {
  std::uint64_t segment_bytes = 128 * kMiB;
  std::uint64_t journal_bytes = 128 * kMiB;
  std::optional<std::uint64_t> disk_reserve;  // By default a twentieth of the disk, and at most 1 GiB.
  // A partition with this much to commit syncs its own segment: one more sync then costs less than writing twice.
  std::size_t direct_bytes_min = 128 * kKiB;
  std::size_t index_interval_bytes = 64 * kKiB;
  std::size_t open_files_max = 1024;
  // Without threads, reads run in the caller, and the owner calls CommitRound() and Maintain() itself.
  bool threads = true;
  std::function<Timestamp()> clock = Now;
  // Told of damage, repairs and failures, from any thread.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

class LogContext {
 public:
  LogContext(Disk& disk, LogOptions options);

  Disk& disk() const { return disk_; }
  const LogOptions& options() const { return options_; }
  RecentlyUsed& open_files() { return open_files_; }
  RecentlyUsed& loaded_indexes() { return loaded_indexes_; }
  WorkerPool& readers() { return readers_; }

  // After a failed sync the page cache cannot be trusted, so nothing more is written until a restart.
  // Passes on a success; halts at a failure, and returns what health() now does.
  absl::Status HaltOnError(const absl::Status& status);
  absl::Status health() const;

  // These halt at a failure, and do nothing once halted.
  absl::Status Sync(File& file);
  absl::Status SyncDirectory(const std::string& path);

 private:
  Disk& disk_;
  const LogOptions options_;
  RecentlyUsed open_files_;
  RecentlyUsed loaded_indexes_;

  std::once_flag halting_;
  absl::Status halt_;
  std::atomic<bool> halted_ = false;

  WorkerPool readers_;
};

absl::StatusOr<Buffer> ReadWholeFile(File& file);
absl::Status WriteBytes(File& file, std::uint64_t position, std::string_view bytes);

}  // namespace braid
