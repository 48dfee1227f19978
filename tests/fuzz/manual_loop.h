#pragma once

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "broker/net/session.h"

namespace braid::fuzz {

// A loop that its maker's thread turns by hand.
class ManualLoop final : public Loop {
 public:
  void Post(Job job) override {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(job));
  }

  void Dispatch(Job job) override { std::this_thread::get_id() == thread_ ? job() : Post(std::move(job)); }

  std::unique_ptr<Timer> After(Duration delay, Job job) override {
    const Due due{now_ + delay, ++timers_made_};
    timers_[due] = std::move(job);
    return std::make_unique<ManualTimer>(*this, due);
  }

  // Returns whether there were any.
  bool RunPosted() {
    std::unique_lock lock(mutex_);
    std::vector<Job> jobs = std::exchange(posted_, {});
    lock.unlock();
    for (Job& job : jobs) std::exchange(job, nullptr)();
    return !jobs.empty();
  }

  // Fires the timers that are then due.
  void Pass(Duration time) {
    now_ += time;
    while (!timers_.empty() && timers_.begin()->first.first < now_) timers_.extract(timers_.begin()).mapped()();
  }

 private:
  using Due = std::pair<Duration, std::uint64_t>;

  class ManualTimer final : public Timer {
   public:
    ManualTimer(ManualLoop& loop, Due due) : loop_(loop), due_(std::move(due)) {}
    ~ManualTimer() override { loop_.timers_.extract(due_); }  // The job may own other timers.

   private:
    ManualLoop& loop_;
    Due due_;
  };

  const std::thread::id thread_ = std::this_thread::get_id();
  Duration now_{};
  std::uint64_t timers_made_ = 0;
  std::map<Due, Job> timers_;
  std::mutex mutex_;
  std::vector<Job> posted_;
};

}  // namespace braid::fuzz
