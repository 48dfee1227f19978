// What a consumer's loop has for the thread that polls. Safe from any thread.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "braid/types.h"
#include "protocol/buffer.h"
#include "protocol/client/event_loop.h"

namespace braid::sdk {

// One partition's share of a fetch.
struct Chunk {
  PartitionId partition = 0;
  std::uint64_t run = 0;  // Changes whenever reading starts afresh, so that earlier chunks can be dropped.
  Sequence end = 0;
  Buffer batches;
  absl::Status failure;  // Instead of batches. It ends the run.
};

class Mailbox {
 public:
  enum class Source : std::uint8_t { kFetches, kGroup };

  Mailbox(std::size_t bytes_max, std::optional<Duration> outage_timeout)
      : bytes_max_(bytes_max), outage_timeout_(outage_timeout) {}

  void Push(std::vector<Chunk> chunks);
  // If there is none, a later Pop() sets `resume`.
  bool HasRoom();
  std::optional<Chunk> Pop(bool& resume);

  // The outcome of the source's latest request. A failure that is not retriable is final.
  void Report(Source source, const absl::Status& status);
  // A final failure, or an outage that has passed its timeout. The timeout then starts again.
  absl::Status CheckHealth();

  void Wake();
  bool TakeWake();

  // Counts everything that may interest a poll. Read it, look for work, and then wait with it.
  std::uint64_t changes();
  void Wait(std::uint64_t changes_seen, std::optional<SteadyTime> deadline);

 private:
  struct Outage {
    std::optional<SteadyTime> ends;  // When the timeout does.
    absl::Status cause;
  };

  void Announce(std::unique_lock<std::mutex>& lock);

  const std::size_t bytes_max_;
  const std::optional<Duration> outage_timeout_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t changes_ = 0;
  std::deque<Chunk> chunks_;
  std::size_t bytes_ = 0;
  bool room_wanted_ = false;
  bool woken_ = false;
  std::array<Outage, 2> outages_;
  absl::Status failure_;
};

}  // namespace braid::sdk
