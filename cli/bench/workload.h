// The events of one run: what they hold, and how their keys are chosen. Nothing here allocates for an event.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace braid::cli {

using BenchClock = std::chrono::steady_clock;

// Starts every body. Only the process that wrote it reads it, so it is in the machine's byte order.
struct EventStamp {
  std::uint32_t run = 0;
  std::uint32_t key = 0;
  std::uint64_t producer : 16 = 0;
  std::uint64_t number : 48 = 0;  // Each producer counts from 0.
};

// A body of at least this size also holds when it was sent, or zero if it is not among those timed.
inline constexpr std::size_t kTimedBodyBytes = sizeof(EventStamp) + sizeof(BenchClock::time_point);

struct WorkloadOptions {
  std::uint32_t run = 0;  // Tells this run's events from others in the hub.
  std::uint64_t events = 0;
  std::size_t size = sizeof(EventStamp);
  std::uint32_t keys = 0;  // 0 for events without keys.
  double skew = 0;         // Key k is chosen in proportion to 1 / (k + 1)^skew.
  std::uint32_t producers = 1;
};

// Safe from any thread.
class Workload {
 public:
  explicit Workload(const WorkloadOptions& options);

  const WorkloadOptions& options() const { return options_; }
  std::uint64_t EventsOf(std::uint32_t producer) const {
    return (options_.events + options_.producers - 1 - producer) / options_.producers;
  }

  EventStamp StampFor(std::uint32_t producer, std::uint64_t number) const;
  std::optional<std::string_view> KeyText(std::uint32_t key) const {
    if (options_.keys == 0) return std::nullopt;
    return std::string_view(key_texts_.data() + (key * key_width_), key_width_);
  }

  // Random bytes, over whose start a producer writes each event's stamp.
  const std::string& blank_body() const { return blank_body_; }
  static void WriteStamp(std::string& body, const EventStamp& stamp, BenchClock::time_point sent) {
    std::memcpy(body.data(), &stamp, sizeof stamp);
    if (body.size() >= kTimedBodyBytes) std::memcpy(body.data() + sizeof stamp, &sent, sizeof sent);
  }
  static BenchClock::time_point SentAt(std::string_view body) {
    BenchClock::time_point sent;
    if (body.size() >= kTimedBodyBytes)
      std::memcpy(static_cast<void*>(&sent), body.data() + sizeof(EventStamp), sizeof sent);
    return sent;
  }

 private:
  // A column of Walker's alias table: the column's own key below `threshold`, and `other` from there on.
  struct KeyColumn {
    std::uint32_t threshold = UINT32_MAX;
    std::uint32_t other = 0;
  };

  void BuildSkewTable();

  WorkloadOptions options_;
  std::string blank_body_;
  std::size_t key_width_ = 0;
  std::string key_texts_;
  std::vector<KeyColumn> skew_table_;  // Empty when keys are even.
};

}  // namespace braid::cli
