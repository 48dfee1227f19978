// Timelines by viewer, built on tables.
#pragma once

#include <string>
#include <vector>

#include "broker/hub/hubs.h"

namespace braid {

struct StoredOnceAuthor {
  std::string name;
  PartitionId partition = 0;
  std::uint64_t followers = 0;
};

// Safe to call from any thread, and no call waits for the disk.
class Feeds final : public HubWatcher {
 public:
  explicit Feeds(LogStore& logs) : logs_(logs) {}

  void Opened(const std::shared_ptr<Hub>& hub) override;
  void Removed(HubId hub) override;
  // Once the stores have recovered.
  void Start();
  // Before the hubs stop.
  void Stop();

  // Those whose next post would be stored once, most followed first. None unless the hub is a feed.
  std::vector<StoredOnceAuthor> StoredOnceAuthors(HubId hub) const;

 private:
  LogStore& logs_;
};

}  // namespace braid
