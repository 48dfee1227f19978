// Stands between a hub and one partition's log, and lets each batch through once the key index allows it.
//
// A batch without conditions that could not take even the largest key past the limit goes straight through, unless the
// index trails too far. Any other is held, with all behind it, until every earlier batch is stored and indexed, and is
// then judged exactly.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "broker/keys/keyed_append.h"
#include "broker/keys/step_queue.h"
#include "protocol/steady_time.h"

namespace braid {

struct KeyContext;
class WriteJudge;

// Safe to call from any thread, but Release() from one at a time.
class WriteGate : public std::enable_shared_from_this<WriteGate> {
 public:
  // Where the index stands.
  struct Standing {
    Sequence next = 0;
    bool behind = true;  // It has yet to pass what the log held when it was opened.
    std::uint64_t largest = 0;
  };

  // `want_step` asks for the index to read on, and then call Indexed() and Release().
  WriteGate(KeyContext& context, std::shared_ptr<PartitionLog> log, std::function<void(Urgency)> want_step)
      : context_(context), log_(std::move(log)), want_step_(std::move(want_step)) {}

  void SetLimit(std::optional<std::uint64_t> key_bytes_max);
  void Append(KeyedAppend append);

  void Indexed(Standing standing, std::uint64_t bytes_read);
  // When the index starts from an earlier place: what it then has to do is a rebuild, and no reason to stop producers.
  void ForgiveLag();
  // Lets held batches go on, and refuses those held too long. `judge` is null while the index cannot be read.
  void Release(WriteJudge* judge);
  // Answers with `reason` from now on.
  void Close(const absl::Status& reason);
  // After Close(), for an index that is about to be loaded.
  void Reopen();

 private:
  struct Held {
    KeyedAppend append;
    SteadyTime since;
  };
  struct Unindexed {
    Sequence next = 0;
    std::uint64_t bytes = 0;
  };

  // Moves batches from the front of `held` to the log, as far as it can.
  void ReleaseFrom(std::list<Held>& held, WriteJudge* judge);
  void Forward(KeyedAppend append);
  absl::Status IndexNotReady() const;
  void Answered(std::uint64_t bytes, std::optional<Sequence> next);

  // These need mutex_.
  bool Slowed() const;
  bool NeedsJudging(const KeyedAppend& append) const;
  void SetLag(std::uint64_t bytes);

  KeyContext& context_;
  const std::shared_ptr<PartitionLog> log_;
  const std::function<void(Urgency)> want_step_;

  std::mutex mutex_;
  absl::Status closed_;
  std::optional<std::uint64_t> limit_;
  Standing standing_;
  std::list<Held> held_;
  bool releasing_ = false;
  // A batch was held in vain for a rebuild. Until that ends, others are refused at once, and take no request memory.
  bool stalled_ = false;
  std::uint64_t unanswered_bytes_ = 0;
  std::vector<Unindexed> unindexed_;  // Stored, in order.
  std::uint64_t unindexed_bytes_ = 0;
  std::uint64_t lag_bytes_ = 0;  // This partition's share of the context's.
};

}  // namespace braid
