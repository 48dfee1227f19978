#pragma once

#include <absl/status/status.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "braid/producer.h"
#include "cli/input/event_reader.h"
#include "cli/send/refusals.h"

namespace braid::cli {

// The broker's refusals that are about one row or key. The events after them are still sent.
inline constexpr std::array kRowRefusals{ErrorCode::kConflict, ErrorCode::kKeyFull};

// What became of each event, so that a send that stops can say where to resume. It remembers only the events from the
// earliest unacknowledged one on. Safe from any thread.
class Ledger {
 public:
  struct Failure {
    InputPosition position;
    absl::Status cause;
    std::uint64_t stored_after = 0;  // Events past it that were acknowledged all the same.
    std::uint64_t unanswered = 0;    // Events from it on that may or may not be stored.
  };

  // Returns the callback to send the event with. The ledger must outlive the producer.
  SendCallback Add(InputPosition position);
  // For an event that the producer did not accept.
  void RemoveLast();

  std::uint64_t acknowledged() const { return acknowledged_; }
  // Of the event that was acknowledged last.
  std::optional<Receipt> last_receipt() const;
  bool failed() const { return failed_; }
  // Of the earliest event that failed. Complete once every event has its result.
  std::optional<Failure> failure() const;
  // Of the events before the earliest that failed or has no result yet.
  Refusals refusals() const;
  std::vector<Refusals::Reason> TakeRefusalReasons();

 private:
  struct Entry {
    InputPosition position;
    bool settled = false;  // Stored, or else refused.
    absl::Status refusal;
  };

  void Record(std::uint64_t number, const SendResult& result);

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::uint64_t first_number_ = 0;
  std::uint64_t failed_number_ = UINT64_MAX;
  absl::Status cause_;
  Refusals refusals_;
  std::optional<Receipt> last_receipt_;
  std::uint64_t unanswered_ = 0;
  std::atomic<std::uint64_t> acknowledged_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace braid::cli
