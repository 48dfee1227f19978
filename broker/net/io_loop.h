#pragma once

#include <absl/container/flat_hash_set.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <memory>
#include <thread>

#include "broker/net/session.h"
#include "protocol/stream.h"

namespace braid {

class Connection;

// One thread with one io_context, and the connections that it owns.
class IoLoop final : public Loop {
 public:
  explicit IoLoop(Duration stall_timeout);
  ~IoLoop() override { Stop(); }

  void Post(Job job) override;
  void Dispatch(Job job) override;
  std::unique_ptr<Timer> After(Duration delay, Job job) override;

  asio::io_context& context() { return context_; }
  // Runs `job` on this loop at every interval, until the loop stops.
  void Every(Duration interval, Job job);

  // These two are for this loop's thread. `slot` is held for the connection's life.
  void Serve(std::unique_ptr<Stream> stream, std::shared_ptr<Session> session, std::shared_ptr<void> slot);
  void Forget(const std::shared_ptr<Connection>& connection);

  // These two are for other threads. Tells every session to finish, and calls `done` once they all have.
  void Drain(absl::Status reason, Job done);
  // Closes what is still open, and ends the thread.
  void Stop();

 private:
  std::vector<std::shared_ptr<Connection>> Connections() const { return {connections_.begin(), connections_.end()}; }

  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_ = asio::make_work_guard(context_);
  absl::flat_hash_set<std::shared_ptr<Connection>> connections_;
  absl::Status draining_;
  Job drained_;
  std::thread thread_;
};

}  // namespace braid
