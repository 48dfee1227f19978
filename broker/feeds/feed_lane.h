// One feed's queue of calls. They run in order on a shared pool, and those of a kind that wait together share syncs.
#pragma once

#include <list>
#include <mutex>

#include "broker/feeds/feed_writer.h"
#include "broker/keys/step_queue.h"

namespace braid {

// Safe to call from any thread, and no call waits for the disk unless it says so.
class FeedLane : public std::enable_shared_from_this<FeedLane> {
 public:
  FeedLane(StepQueue& steps, LogStore& logs, const std::shared_ptr<Hub>& hub, const std::shared_ptr<HubKeys>& keys);

  // Begins recovery, if there is anything to recover.
  void Start();
  void Submit(FeedCall call);
  // Answers the queued calls and all later ones with `reason`, and interrupts a group that is under way.
  void Refuse(const absl::Status& reason);
  // After Refuse(), once the pool has stopped. It waits for the disk.
  void Close() { writer_.Close(); }

  std::vector<StoredOnceAuthor> StoredOnceAuthors() const;

 private:
  void Schedule();  // Needs mutex_.
  void Step();
  std::vector<FeedCall> TakeGroup();
  void RetryAt(SteadyTime time);

  StepQueue& steps_;
  const std::shared_ptr<HomePages> homes_ = std::make_shared<HomePages>();
  FeedStore store_;
  FeedWriter writer_;

  std::mutex mutex_;
  std::list<FeedCall> queue_;
  absl::Status refusal_;
  bool scheduled_ = false;
  bool retry_due_ = false;
};

}  // namespace braid
