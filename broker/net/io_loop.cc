#include "broker/net/io_loop.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

#include "broker/net/connection.h"
#include "protocol/thread_name.h"

namespace braid {
namespace {

class AsioTimer final : public Loop::Timer {
 public:
  AsioTimer(asio::io_context& context, Duration delay, Job job)
      : timer_(context, delay), job_(std::make_shared<Job>(std::move(job))) {
    // Cancelling cannot stop a handler that is already queued, but it then finds no job.
    timer_.async_wait([weak = std::weak_ptr(job_)](boost::system::error_code /*cancelled*/) {
      if (const std::shared_ptr<Job> due = weak.lock()) (*due)();
    });
  }

 private:
  asio::steady_timer timer_;
  std::shared_ptr<Job> job_;
};

}  // namespace

IoLoop::IoLoop(Duration stall_timeout) {
  Every(std::clamp(stall_timeout / 4, Duration(10), Duration(500)), [this, stall_timeout] {
    const auto now = std::chrono::steady_clock::now();
    for (const auto& connection : Connections()) connection->CloseIfStalled(now, stall_timeout);
  });
  thread_ = std::thread([this] {
    NameThisThread("braid-io");
    context_.run();
  });
}

void IoLoop::Post(Job job) { asio::post(context_, std::move(job)); }

void IoLoop::Dispatch(Job job) {
  if (context_.get_executor().running_in_this_thread()) {
    job();
  } else {
    Post(std::move(job));
  }
}

std::unique_ptr<Loop::Timer> IoLoop::After(Duration delay, Job job) {
  return std::make_unique<AsioTimer>(context_, delay, std::move(job));
}

void IoLoop::Every(Duration interval, Job job) {
  const auto timer = std::make_shared<asio::steady_timer>(context_, interval);
  timer->async_wait([this, timer, interval, job = std::move(job)](boost::system::error_code /*cancelled*/) mutable {
    job();
    Every(interval, std::move(job));
  });
}

void IoLoop::Serve(std::unique_ptr<Stream> stream, std::shared_ptr<Session> session, std::shared_ptr<void> slot) {
  if (!draining_.ok()) return;
  const auto connection = std::make_shared<Connection>(*this, std::move(stream), std::move(session), std::move(slot));
  connections_.insert(connection);
  connection->Start();
}

void IoLoop::Forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  if (connections_.empty() && drained_) std::exchange(drained_, nullptr)();
}

void IoLoop::Drain(absl::Status reason, Job done) {
  Post([this, reason = std::move(reason), done = std::move(done)]() mutable {
    draining_ = reason;
    drained_ = std::move(done);
    for (const auto& connection : Connections()) connection->Finish(reason);
    Forget(nullptr);
  });
}

void IoLoop::Stop() {
  if (!thread_.joinable()) return;
  Post([this] {
    for (const auto& connection : Connections()) connection->Close();
    context_.stop();
  });
  thread_.join();
}

}  // namespace braid
