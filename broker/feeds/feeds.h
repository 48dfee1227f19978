// Timelines by viewer, built on tables (docs/feeds.md). Writes come here; a home is a query of the hub's keys.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "braid/feed_types.h"
#include "broker/hub/hubs.h"

namespace braid {

class FeedLane;

struct StoredOnceAuthor {
  std::string name;
  PartitionId partition = 0;
  std::uint64_t followers = 0;
};

// One write to a feed, with the fields that its kind needs.
struct FeedCall {
  enum class Kind : std::uint8_t { kFollow, kUnfollow, kPost, kDelete };

  std::string_view first_key() const { return edges.empty() ? author : edges.front().viewer; }
  void Fail(const absl::Status& status) { kind == Kind::kPost ? posted(status) : changed(status); }

  Kind kind = Kind::kFollow;
  std::vector<FollowEdge> edges;
  std::string author;
  std::string body;
  PostId id = 0;
  Callback<absl::StatusOr<PostReceipt>> posted;
  Callback<absl::StatusOr<ChangeReceipt>> changed;  // For every kind but a post.
};

// Safe to call from any thread, and no call waits for the disk but Stop().
class Feeds final : public HubWatcher {
 public:
  explicit Feeds(LogStore& logs) : logs_(logs) {}
  ~Feeds() override { Stop(); }

  void Opened(const std::shared_ptr<Hub>& hub) override;
  void Removed(HubId hub) override;
  // When the feed goes to another node. Opened() takes it up again.
  void Suspend(HubId hub);
  // Once the stores have recovered.
  void Start();
  // Before the hubs stop.
  void Stop();

  // A feed's calls are carried out in the order in which they come, and answered once they are durable.
  void Submit(const Hub& hub, const Limits& limits, FeedCall call);

  // Those whose next post would be stored once, most followed first. None unless the hub is a feed. After fanout_max
  // is lowered, an author is noticed at the next post, follow or unfollow.
  std::vector<StoredOnceAuthor> StoredOnceAuthors(HubId hub) const;

 private:
  std::shared_ptr<FeedLane> LaneOf(HubId hub) const;
  void EndLane(HubId hub, const absl::Status& reason);
  void StartThreads();  // Needs mutex_.

  LogStore& logs_;
  StepQueue steps_;

  mutable std::mutex mutex_;
  std::map<HubId, std::shared_ptr<FeedLane>> lanes_;
  bool started_ = false;
  bool stopped_ = false;
  std::vector<std::jthread> threads_;  // From the first feed on.
};

}  // namespace braid
