// Copying posts to timelines and removing the copies, under intents, so that what is interrupted can be finished.
//
// Every step may be repeated. That relies on the followers staying as they are while an intent is open: after a start
// or a failure, nothing else may be written until Settle() has succeeded.
#pragma once

#include <vector>

#include "broker/feeds/feed_store.h"

namespace braid {

// For the thread that has the store.
class Outbox {
 public:
  struct Delivery {
    PostId id = 0;
    std::string author;
    std::string body;  // An encoded PostRow.
    PostMode mode = PostMode::kFannedOut;
    std::uint64_t rows = 0;  // Set to how many a home can show.
  };

  explicit Outbox(FeedStore& store) : store_(store) {}

  // Logs the posts, and then copies those that are fanned out. After a failure, Settle() withdraws them all.
  // Needs those that are stored once to have the lowest ids.
  absl::Status Deliver(std::span<Delivery> posts);
  // Needs intents to delete posts that were fanned out. After a failure, Settle() finishes those that were begun.
  absl::Status Delete(std::span<const Intent> posts);
  absl::Status Settle();

  // Adds the removal of finished intents to the store's round. They wait for one, which saves them a sync.
  absl::Status EraseFinished();

 private:
  absl::Status Log(const Intent& intent);
  absl::Status Copy(Delivery& post);
  absl::Status Remove(std::span<const Intent> posts);
  absl::Status RemoveCopies(const Intent& post);
  absl::Status Redo(Intent intent);

  FeedStore& store_;
  std::vector<Intent> finished_;
  // What to undo if the delivery under way fails: its posts' own rows, and the fan-outs that have begun.
  std::vector<RowAddress> unconfirmed_rows_;
  std::vector<Intent> unconfirmed_copies_;
};

}  // namespace braid
