#include "broker/shards/shard_worker.h"

#include <sched.h>

#include "protocol/thread_name.h"

namespace braid {
namespace {

// Unless a report is waiting, each step is followed by twice its time in sleep, which leaves the cores to requests.
constexpr int kSleepPerStep = 2;
constexpr auto kStepSleepMax = std::chrono::milliseconds(4);

}  // namespace

ShardWorker::ShardWorker(const ShardOptions& options) : clock_(options.clock) {
  if (options.own_thread) thread_ = std::jthread([this] { Run(); });
}

void ShardWorker::Add(HubId hub, std::shared_ptr<ShardKeeper> keeper) {
  const std::lock_guard lock(mutex_);
  hubs_[hub] = {std::move(keeper)};
}

std::shared_ptr<ShardKeeper> ShardWorker::Find(HubId hub) const {
  const std::lock_guard lock(mutex_);
  const auto found = hubs_.find(hub);
  return found == hubs_.end() ? nullptr : found->second.keeper;
}

std::shared_ptr<ShardKeeper> ShardWorker::Remove(HubId hub) {
  const std::lock_guard lock(mutex_);
  const auto node = hubs_.extract(hub);
  if (node.empty()) return nullptr;
  agenda_.erase({node.mapped().due, hub});
  return node.mapped().keeper;
}

void ShardWorker::Wake(HubId hub) {
  {
    const std::lock_guard lock(mutex_);
    Schedule(hub, clock_());
  }
  changed_.notify_one();
}

void ShardWorker::Schedule(HubId hub, SteadyTime due) {
  const auto found = hubs_.find(hub);
  if (found == hubs_.end() || found->second.due <= due) return;
  agenda_.erase({std::exchange(found->second.due, due), hub});
  agenda_.emplace(due, hub);
}

std::optional<ShardKeeper::NextStep> ShardWorker::StepOnce() {
  std::unique_lock lock(mutex_);
  if (agenda_.empty() || agenda_.begin()->first > clock_()) return std::nullopt;
  const HubId hub = agenda_.extract(agenda_.begin()).value().second;
  Scheduled& scheduled = hubs_.at(hub);
  scheduled.due = SteadyTime::max();
  const std::shared_ptr<ShardKeeper> keeper = scheduled.keeper;
  lock.unlock();
  const ShardKeeper::NextStep next = keeper->Step();
  lock.lock();
  Schedule(hub, next.due);
  return next;
}

void ShardWorker::Run() {
  NameThisThread("braid-shards");
  // It then never takes a core from another thread by waking. A lower priority could stall it while it holds a lock.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (agenda_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const SteadyTime start = SteadyClock::now();
    if (const SteadyTime due = agenda_.begin()->first; due > start) {
      changed_.wait_until(lock, due);
      continue;
    }
    lock.unlock();
    // One that leaves nothing to do was quick, and at a start there is one of those for each hub.
    if (const auto next = StepOnce(); next && !next->awaited && next->due != SteadyTime::max()) {
      std::this_thread::sleep_for(
          std::min<SteadyClock::duration>((SteadyClock::now() - start) * kSleepPerStep, kStepSleepMax));
    }
    lock.lock();
  }
}

void ShardWorker::Stop(bool save) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  const std::map<HubId, Scheduled> hubs = std::exchange(hubs_, {});
  agenda_.clear();
  lock.unlock();
  changed_.notify_one();
  thread_ = {};
  for (const auto& [hub, scheduled] : hubs) scheduled.keeper->Close(save);
}

}  // namespace braid
