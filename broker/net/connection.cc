#include "broker/net/connection.h"

#include <algorithm>
#include <utility>

namespace braid {
namespace {

constexpr Duration kLingerMax = std::chrono::milliseconds(500);
constexpr std::size_t kDiscardBytes = 16UL * 1024;

}  // namespace

Connection::Connection(IoLoop& loop, std::unique_ptr<Stream> stream, std::shared_ptr<Session> session,
                       std::shared_ptr<void> slot)
    : loop_(loop), stream_(std::move(stream)), session_(std::move(session)), slot_(std::move(slot)) {}

void Connection::Start() {
  stream_->Handshake([this, self = shared_from_this()](boost::system::error_code error, std::size_t /*size*/) {
    if (error || state_ == State::kClosed) {
      Close();
      return;
    }
    state_ = State::kOpen;
    session_->Opened(*this);
    ResumeReading();
  });
}

void Connection::ResumeReading() {
  if (reading_ || (state_ == State::kOpen ? input_ended_ : state_ != State::kLingering)) return;
  const std::span<char> room = state_ == State::kOpen ? session_->Room() : discarded_;
  if (room.empty()) return;
  reading_ = true;
  stream_->ReadSome(room, [this, self = shared_from_this()](boost::system::error_code error, std::size_t size) {
    if (error && (error != asio::error::eof || !EndInput())) {
      Close();
      return;
    }
    if (!error && state_ == State::kOpen) session_->Received(size);
    reading_ = false;
    ResumeReading();
  });
}

bool Connection::EndInput() {
  input_ended_ = true;
  return state_ == State::kClosing || (state_ == State::kOpen && session_->InputEnded());
}

void Connection::Send(OutgoingBytes bytes, MemoryBudget::Lease memory) {
  queued_.bytes.Append(std::move(bytes));
  queued_.memory.push_back(std::move(memory));
  Write();
}

void Connection::Write() {
  if (!writing_.bytes.empty() || state_ == State::kClosed) return;
  if (queued_.bytes.empty()) {
    if (state_ == State::kClosing) Linger();
    return;
  }
  writing_ = std::exchange(queued_, {});
  ++writes_;
  stream_->Write(writing_.bytes.Pieces(),
                 [this, self = shared_from_this()](boost::system::error_code error, std::size_t /*size*/) {
                   std::ignore = std::exchange(writing_, {});  // Assigning would keep the room of the largest reply.
                   if (error) Close();
                   Write();
                   if (state_ == State::kOpen) session_->Sent();
                 });
}

void Connection::CloseAfterSending() {
  if (state_ != State::kOpen) return;
  state_ = State::kClosing;
  Write();
}

// Closing a socket with unread bytes resets it, and the client could then lose our last words. So read on for a moment.
void Connection::Linger() {
  state_ = State::kLingering;
  boost::system::error_code ignored;
  std::ignore = stream_->socket().shutdown(asio::socket_base::shutdown_send, ignored);
  discarded_.resize(kDiscardBytes);
  linger_timer_ = loop_.After(kLingerMax, [this] { Close(); });
  ResumeReading();
}

void Connection::Finish(const absl::Status& reason) {
  if (state_ == State::kHandshaking) Close();
  if (state_ == State::kOpen) session_->Finish(reason);
}

void Connection::Close() {
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  const std::shared_ptr<Connection> self = shared_from_this();
  stream_->Close();
  session_->Closed();
  queued_ = {};
  linger_timer_.reset();
  slot_.reset();
  loop_.Forget(self);
}

void Connection::CloseIfStalled(SteadyTime now, Duration timeout) {
  const std::optional<std::uint64_t> read = state_ == State::kOpen ? session_->AwaitedProgress() : std::nullopt;
  // While others wait for the memory that it holds, only finishing a write counts as headway.
  const auto contended = [](const Outbox& outbox) {
    return std::ranges::any_of(outbox.memory, &MemoryBudget::Lease::contended);
  };
  std::optional<std::uint64_t> written;
  if (!writing_.bytes.empty())
    written = writes_ + (contended(writing_) || contended(queued_) ? 0 : stream_->bytes_written());
  const bool read_stalled = read_watch_.Stalled(state_ == State::kHandshaking ? 0 : read, now, timeout);
  if (write_watch_.Stalled(written, now, timeout) || read_stalled) Close();
}

bool Connection::StallWatch::Stalled(std::optional<std::uint64_t> progress, SteadyTime now, Duration timeout) {
  if (std::exchange(progress_, progress) != progress || !progress) since_ = now;
  return now - since_ >= timeout;
}

}  // namespace braid
