#include "protocol/client/event_loop.h"

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

#include "protocol/thread_name.h"

namespace braid::sdk {
namespace {

namespace asio = boost::asio;

// The loop's thread may have woken the borrower a moment before parking.
constexpr std::chrono::microseconds kParkingWaitMax(200);

}  // namespace

struct EventLoop::Context {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(io);
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  thread_ = std::thread([this] { Run(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

EventLoop::~EventLoop() { Stop(); }

void EventLoop::Post(Handler handler) {
  ++posted_;
  auto counted = [this, handler = std::move(handler)]() mutable {
    --posted_;
    handler();
  };
  std::unique_lock lock(mutex_);
  if (state_ != State::kParked) {
    lock.unlock();
    asio::post(context_->io, std::move(counted));
    return;
  }
  // Going through the queue twice puts it behind what happened to the sockets while the loop was parked.
  asio::post(context_->io,
             [this, counted = std::move(counted)]() mutable { asio::post(context_->io, std::move(counted)); });
  state_ = State::kRunning;
  lock.unlock();
  resumed_.notify_one();
}

void EventLoop::Stop() {
  {
    const std::lock_guard lock(mutex_);
    state_ = State::kStopped;
  }
  resumed_.notify_one();
  context_->io.stop();
  if (thread_.joinable()) thread_.join();
}

bool EventLoop::InHandler() const { return context_->io.get_executor().running_in_this_thread(); }

bool EventLoop::TryBorrow() {
  std::unique_lock lock(mutex_);
  parked_.wait_for(lock, kParkingWaitMax, [this] { return state_ != State::kRunning; });
  if (state_ != State::kParked) return false;
  state_ = State::kBorrowed;
  return true;
}

void EventLoop::RunReady() { context_->io.poll(); }
void EventLoop::RunOne() { context_->io.run_one(); }

void EventLoop::GiveBack() {
  const std::lock_guard lock(mutex_);
  state_ = CanPark() ? State::kParked : State::kRunning;
  if (state_ == State::kRunning) resumed_.notify_one();
}

asio::io_context& EventLoop::context() { return context_->io; }

void EventLoop::Run() {
  NameThisThread("braid-client");
  while (context_->io.run_one() > 0) {
    if (!CanPark()) continue;
    std::unique_lock lock(mutex_);
    if (state_ != State::kRunning || !CanPark()) continue;
    state_ = State::kParked;
    parked_.notify_all();
    resumed_.wait(lock, [this] { return state_ == State::kRunning || state_ == State::kStopped; });
  }
}

struct Timer::Alarm {
  asio::steady_timer timer;
};

Timer::Timer(EventLoop& loop) : alarm_(std::make_unique<Alarm>(Alarm{asio::steady_timer(loop.context())})) {}
Timer::~Timer() = default;

void Timer::Start(SteadyClock::duration delay, EventLoop::Handler handler) {
  running_ = true;
  alarm_->timer.expires_after(delay);
  alarm_->timer.async_wait(
      [this, generation = ++generation_, handler = std::move(handler)](boost::system::error_code) mutable {
        if (generation != generation_) return;
        running_ = false;
        handler();
      });
}

void Timer::Cancel() {
  ++generation_;
  running_ = false;
  alarm_->timer.cancel();
}

}  // namespace braid::sdk
