// One AMQP 1.0 client: bytes in, calls on its links, and bytes out. It holds no socket.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "broker/amqp/channel.h"
#include "broker/message/writer.h"
#include "broker/net/budgets.h"
#include "broker/net/input_buffer.h"
#include "broker/net/output_buffer.h"
#include "broker/net/session.h"
#include "protocol/steady_time.h"

namespace braid::amqp {

// For one connection.
inline constexpr std::size_t kFrameBytesMax = 64 * kKiB;
inline constexpr std::size_t kChannelsMax = 8192;
inline constexpr std::size_t kLinksMax = 8192;
inline constexpr std::size_t kArrivalsMax = 64;  // Messages that are begun and not finished.
// Of those together. Past it, the connection must reserve memory for a whole message.
inline constexpr std::size_t kUnreservedBytesMax = 2 * kFrameBytesMax;

struct EngineOptions {
  Budgets& memory;
  std::size_t message_bytes_max;
  Duration idle_timeout;
};

class Connection final : public Session, public std::enable_shared_from_this<Connection> {
 public:
  // With a `refusal`, it only tells the client that.
  Connection(const EngineOptions& options, Loop& loop, std::shared_ptr<Service> service, const absl::Status& refusal);
  ~Connection() override { channels_.clear(); }

  void Opened(Transport& transport) override;
  std::span<char> Room() override;
  void Received(std::size_t size) override;
  void Sent() override { Advance(); }
  std::optional<std::uint64_t> AwaitedProgress() const override;
  void Finish(absl::Status reason) override;
  void Closed() override;

 private:
  friend class Channel;
  using Lease = MemoryBudget::Lease;
  enum class Stage : std::uint8_t { kHeader, kSasl, kSecondHeader, kOpening, kOpen };

  // Does whatever has become possible.
  void Advance();
  void AdvanceSoon();
  // Each returns whether it did something.
  bool TakeInput();
  bool TakeHeader();
  bool TakeFrame(std::string_view frame);
  bool ServeNextLink();

  Violation OnSaslInit(const Value& init);
  Violation OnOpen(const Value& open);
  Violation OnPerformative(std::uint16_t channel, const Value& performative, std::string_view payload);
  bool HaveMemory(std::optional<std::size_t> finished_bytes, std::size_t payload_bytes);
  // Whether `lease` is there. If not, it will be, and Advance() is called then.
  bool Obtain(std::optional<Lease> Connection::* lease, MemoryBudget& budget, std::size_t bytes);
  // For bytes that wait to be sent, if they are more than a connection may have of its own.
  Lease CoverOutput(std::size_t bytes, std::size_t own_max) const;
  void SendOpen();
  void KeepAlive(Duration interval);
  void WatchIdleness();
  void End(const Violation& fault);

  // The rest of these are for channels. The frame lasts until the next, and `payload_bytes` more must follow it.
  template <typename... Field>
  std::string_view MakeFrame(std::uint16_t channel, std::size_t payload_bytes, Descriptor performative,
                             const Field&... fields) {
    BeginFrame(channel).Describe(performative).PutList(fields...);
    return EndFrame(payload_bytes);
  }
  Writer BeginFrame(std::uint16_t channel);
  std::string_view EndFrame(std::size_t payload_bytes);
  void Write(std::string_view bytes);
  bool HasRoom() const;
  void GiveTurn(Link& link);
  // Keeps it alive until its own calls have returned.
  void Retire(std::shared_ptr<Link> link);
  Violation BeginArrival();
  void CountArrived(std::size_t bytes);
  // Gives the reserved memory, if no other message needs it.
  std::optional<Lease> EndArrival(std::size_t bytes);
  // The result is for any thread, and has `tell` run on the loop.
  Callback<absl::Status> BeginDelivery(std::size_t bytes, Lease memory, Callback<absl::Status> tell);

  const EngineOptions& options_;
  Loop& loop_;
  std::shared_ptr<Service> service_;
  Transport* transport_ = nullptr;  // Null before Opened(), and once there is nothing more to say.
  Stage stage_ = Stage::kHeader;
  Violation refusal_;
  bool finishing_ = false;  // No more is read, and `farewell_` is sent once every delivery is settled.
  Violation farewell_;
  std::string container_;
  std::size_t client_frame_bytes_max_ = 512;

  InputBuffer input_;
  bool wants_bytes_ = false;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t headway_ = 0;  // Grows each time that nothing is left half received.
  bool awaiting_memory_ = false;
  std::optional<Lease> admitted_;      // For the frame that is next.
  std::optional<Lease> upload_share_;  // These two are for messages that are arriving.
  std::optional<Lease> reserved_;
  std::size_t arrivals_ = 0;
  std::size_t arrival_bytes_ = 0;
  std::size_t unsettled_ = 0;
  std::size_t unsettled_bytes_ = 0;

  std::string frame_;
  OutputBuffer output_;
  std::size_t held_bytes_ = 0;  // In the channels' queues.
  Lease held_memory_;
  std::uint64_t drains_ = 0;         // How often as much has gone out as was held,
  std::size_t undrained_bytes_ = 0;  // and what is left of that this time.
  std::size_t unread_answers_ = 0;   // Bytes that frames have drawn since the client last kept up.
  bool advancing_ = false;
  bool advance_posted_ = false;

  SteadyTime last_heard_;
  bool spoke_ = false;  // Since the last keep-alive was due.
  std::unique_ptr<Loop::Timer> keep_alive_;
  std::unique_ptr<Loop::Timer> idle_watch_;

  std::size_t links_ = 0;
  std::deque<std::weak_ptr<Link>> turns_;
  std::vector<std::shared_ptr<Link>> retired_;
  std::map<std::uint16_t, Channel> channels_;
};

}  // namespace braid::amqp
