// What AMQP calls a session: the links on one channel, their credit, and their transfers.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "broker/amqp/link.h"
#include "broker/net/memory_budget.h"

namespace braid::amqp {

class Connection;

// A handler of a frame gives a fault only if that ends the connection.
using Violation = std::optional<Fault>;

class Channel {
 public:
  // Answers the client's begin.
  Channel(Connection& connection, std::uint16_t number, const Value& begin);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  Violation OnAttach(const Value& attach);
  Violation OnFlow(const Value& flow);
  Violation OnDetach(const Value& detach);
  void OnDisposition(const Value& disposition);
  // The size of the message that this frame would finish, if it would.
  std::optional<std::size_t> SizeFinishedBy(const Value& transfer, std::size_t payload_bytes) const;
  Violation OnTransfer(const Value& transfer, std::string_view payload, MemoryBudget::Lease memory);

  // These are for links.
  bool CanSend() const;
  void SendMessage(Link& link, std::span<const std::string_view> pieces);
  void EndDrain(Link& link);
  void GiveTurn(Link& link);
  void CloseLink(Link& link, const Fault& fault);

 private:
  // Null for one that we have closed, and the client has not yet.
  using Links = std::map<std::uint32_t, std::shared_ptr<Link>>;

  // A frame that waits for the client's window, or behind one that does.
  struct HeldFrame {
    std::string bytes;
    bool transfer;
  };

  template <typename... Field>
  void SendInTurn(Descriptor performative, const Field&... fields);
  void SendHeld();
  void SendFlow(const Link* link);
  std::size_t MessageBytesMax(const Link& link) const;
  void Release(std::shared_ptr<Link>& link);
  void Deliver(Link& link, const Link::Arriving& delivery, std::string_view message, MemoryBudget::Lease memory);
  void Settle(std::uint32_t id, const absl::Status& outcome);

  Connection& connection_;
  const std::uint16_t number_;
  Links links_;

  std::uint32_t next_incoming_id_;
  std::uint32_t incoming_since_flow_ = 0;
  std::uint32_t next_outgoing_id_ = 0;
  std::uint32_t next_delivery_id_ = 0;
  std::uint32_t client_window_;
  std::deque<HeldFrame> held_;
  std::uint32_t held_transfers_ = 0;
};

}  // namespace braid::amqp
