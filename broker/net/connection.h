// Moves bytes between one socket and one session, whatever the protocol.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "broker/net/io_loop.h"
#include "protocol/steady_time.h"

namespace braid {

// Used only on its loop.
class Connection final : public Transport, public std::enable_shared_from_this<Connection> {
 public:
  Connection(IoLoop& loop, std::unique_ptr<Stream> stream, std::shared_ptr<Session> session,
             std::shared_ptr<void> slot);

  void Start();
  void Finish(const absl::Status& reason);
  void Close();
  // Closes if the client has owed bytes, or room for ours, for `timeout` without making headway.
  void CloseIfStalled(SteadyTime now, Duration timeout);

  void Send(OutgoingBytes bytes, MemoryBudget::Lease memory) override;
  std::size_t unsent_bytes() const override { return writing_.bytes.size() + queued_.bytes.size(); }
  void ResumeReading() override;
  void CloseAfterSending() override;

 private:
  enum class State : std::uint8_t { kHandshaking, kOpen, kClosing, kLingering, kClosed };

  struct Outbox {
    OutgoingBytes bytes;
    std::vector<MemoryBudget::Lease> memory;
  };

  // How long something that should be moving has stood still.
  class StallWatch {
   public:
    bool Stalled(std::optional<std::uint64_t> progress, SteadyTime now, Duration timeout);

   private:
    std::optional<std::uint64_t> progress_;
    SteadyTime since_;
  };

  // Returns whether there is still something to send.
  bool EndInput();
  void Write();
  void Linger();

  IoLoop& loop_;
  const std::unique_ptr<Stream> stream_;
  const std::shared_ptr<Session> session_;
  std::shared_ptr<void> slot_;

  State state_ = State::kHandshaking;
  bool reading_ = false;
  bool input_ended_ = false;
  std::uint64_t writes_ = 0;
  Outbox writing_;
  Outbox queued_;
  StallWatch read_watch_;
  StallWatch write_watch_;
  std::vector<char> discarded_;
  std::unique_ptr<Loop::Timer> linger_timer_;
};

}  // namespace braid
