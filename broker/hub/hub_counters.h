// Exact counts of one hub's traffic since the broker started, whichever front end carried it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "protocol/error.h"
#include "protocol/steady_time.h"

namespace braid {

// The upper bounds of the buckets that commits are timed in. One more takes the rest.
inline constexpr auto kCommitBucketMicroseconds = std::to_array<std::int64_t>(
    {500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 1'000'000, 5'000'000});

// Safe to use from any thread. A batch costs a few atomic additions, and an event nothing.
class HubCounters {
 public:
  using Count = std::atomic<std::uint64_t>;

  void CountStored(std::uint32_t events, std::size_t bytes, SteadyClock::duration took) {
    events_in += events;
    bytes_in += bytes;
    const std::int64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(took).count();
    ++commits[std::ranges::lower_bound(kCommitBucketMicroseconds, microseconds) - kCommitBucketMicroseconds.begin()];
    commit_microseconds += microseconds;
  }

  void CountOut(std::uint64_t events, std::uint64_t bytes) {
    events_out += events;
    bytes_out += bytes;
  }

  // Throttles are counted by the shards, which also see those of reads.
  void CountRefusal(const absl::Status& refusal) {
    const ErrorDetails details = DetailsOf(refusal);
    const ErrorCode code = details.events.empty() ? details.code : details.events.front().code;
    if (code == ErrorCode::kThrottled || code == ErrorCode::kNotOwner) return;
    const std::lock_guard lock(mutex_);
    ++refusals_[code];
  }

  std::map<ErrorCode, std::uint64_t> refusals() const {
    const std::lock_guard lock(mutex_);
    return refusals_;
  }

  Count events_in = 0;
  Count bytes_in = 0;  // As stored.
  Count duplicate_batches = 0;
  std::array<Count, kCommitBucketMicroseconds.size() + 1> commits{};
  Count commit_microseconds = 0;
  Count events_out = 0;
  Count bytes_out = 0;
  Count queries = 0;
  Count events_missed = 0;  // Asked for by AMQP receivers after retention had removed them.

 private:
  mutable std::mutex mutex_;
  std::map<ErrorCode, std::uint64_t> refusals_;
};

}  // namespace braid
