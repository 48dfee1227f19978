// Carries out a feed's writes, a group of calls of one kind at a time.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>

#include "broker/feeds/home_pages.h"
#include "broker/feeds/outbox.h"

namespace braid {

// With a pause, an error also says that the call was not begun, so that even a post may be sent again.
absl::Status NotBegun(std::string_view why);

// For one thread at a time, which it blocks.
class FeedWriter {
 public:
  FeedWriter(FeedStore& store, HomePages& homes);

  // False at the start and after a failure, until Settle() has succeeded.
  bool settled() const { return settled_; }
  // Loads what is kept in memory, and finishes or undoes what was interrupted.
  absl::Status Settle();
  // Spares the next start from repeating the last work.
  void Close();

  // Needs settled(). Answers every call.
  void Run(std::span<FeedCall> calls);

 private:
  absl::Status Load();
  absl::Status LoadAuthors();
  absl::Status Attempt(std::span<FeedCall> calls, bool may_fan_out);
  absl::Status ChangeEdges(std::span<FeedCall> calls);
  absl::Status Post(std::span<FeedCall> calls, bool may_fan_out);
  absl::Status Delete(std::span<FeedCall> calls);

  void RememberCrowded(const std::string& author);
  void ForgetCrowded();
  absl::Status ReserveIds(std::size_t count);
  std::uint64_t FanoutMax() const;
  absl::Status Mark(std::string_view author, std::uint64_t followers);
  absl::Status Recount(std::vector<std::string_view> authors);
  // Shares what the group cost among its calls, and answers them.
  void Answer(std::span<FeedCall> calls, absl::FunctionRef<std::uint64_t(std::size_t)> weight_of,
              absl::FunctionRef<void(std::size_t, std::uint64_t)> reply);
  void AnswerChanges(std::span<FeedCall> calls, std::span<const std::uint64_t> changed,
                     std::span<const absl::Status> refusals = {});

  FeedStore& store_;
  HomePages& homes_;
  StoredOnceSet& authors_;
  Outbox outbox_;
  bool settled_ = false;
  PostId next_id_ = 1;
  PostId reserved_ = 1;  // No id from here on has been given out, even before a crash.
  Timestamp last_time_;
  // Authors whose fan-out lately met a full timeline, and when to try each again, soonest first.
  absl::flat_hash_set<std::string> crowded_;
  std::deque<std::pair<SteadyTime, std::string>> crowded_until_;
};

}  // namespace braid
