// The thread that takes the steps of every hub's keeper, in turn.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "broker/shards/shard_keeper.h"

namespace braid {

// Safe to call from any thread.
class ShardWorker {
 public:
  explicit ShardWorker(const ShardOptions& options);

  void Add(HubId hub, std::shared_ptr<ShardKeeper> keeper);
  // Null if there is none.
  std::shared_ptr<ShardKeeper> Find(HubId hub) const;
  std::shared_ptr<ShardKeeper> Remove(HubId hub);
  void Wake(HubId hub);
  // Nothing if no step was due.
  std::optional<ShardKeeper::NextStep> StepOnce();
  // Ends the thread, and closes every keeper.
  void Stop(bool save);

 private:
  struct Scheduled {
    std::shared_ptr<ShardKeeper> keeper;
    SteadyTime due = SteadyTime::max();
  };

  void Run();
  // Needs the lock. Only ever brings a step forward.
  void Schedule(HubId hub, SteadyTime due);

  const std::function<SteadyTime()> clock_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<HubId, Scheduled> hubs_;
  std::set<std::pair<SteadyTime, HubId>> agenda_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace braid
