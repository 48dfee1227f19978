// The thread on which a client does its networking. Hides Asio from the SDKs.
#pragma once

#include <absl/functional/any_invocable.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "protocol/steady_time.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace braid::sdk {

// Runs handlers one at a time, on a thread that blocks every signal. Call Stop() before destroying what they use.
//
// Waking a thread twice takes longer than a round trip on loopback. So while the owner is idle the thread can park, and
// a caller that is about to wait for a reply anyway can borrow the loop and run the handlers itself.
class EventLoop {
 public:
  using Handler = absl::AnyInvocable<void()>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // From any thread.
  void Post(Handler handler);
  // Waits for the handler under way, and runs no more. Not from a handler, or while the loop is borrowed.
  void Stop();
  // Whether the caller is inside a handler.
  bool InHandler() const;

  // From a handler. No socket or timer is served while `idle` holds, so whoever ends that must Post() or borrow.
  void ParkWhen(std::function<bool()> idle) { idle_ = std::move(idle); }
  // For an idle owner. If it succeeds, the caller acts as the loop's thread until GiveBack().
  bool TryBorrow();
  void RunReady();
  void RunOne();
  void GiveBack();

  boost::asio::io_context& context();

 private:
  enum class State : std::uint8_t { kRunning, kParked, kBorrowed, kStopped };
  struct Context;

  void Run();
  bool CanPark() const { return posted_ == 0 && idle_ && idle_(); }

  std::unique_ptr<Context> context_;
  std::function<bool()> idle_;
  std::atomic<int> posted_ = 0;
  std::mutex mutex_;
  std::condition_variable resumed_;
  std::condition_variable parked_;
  State state_ = State::kRunning;
  std::thread thread_;
};

// Used from handlers, and destroyed only after its loop has stopped.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Replaces any earlier start.
  void Start(SteadyClock::duration delay, EventLoop::Handler handler);
  void Cancel();
  bool running() const { return running_; }

 private:
  struct Alarm;

  std::unique_ptr<Alarm> alarm_;
  std::uint64_t generation_ = 0;
  bool running_ = false;
};

}  // namespace braid::sdk
