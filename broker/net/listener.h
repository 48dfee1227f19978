#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>

#include "broker/net/io_loop.h"
#include "protocol/address.h"

namespace braid {

// Counts the connections of all listeners together.
class ConnectionSlots {
 public:
  struct Slot {
    std::shared_ptr<void> held;  // Null if not even a refusal can be afforded.
    absl::Status refusal;        // If not OK, the slot is only for telling the client this.
  };

  static constexpr std::size_t kRefusalsMax = 32;  // At once.

  explicit ConnectionSlots(std::size_t connections_max) : connections_max_(connections_max) {}
  Slot Take();
  std::size_t taken() const { return *served_; }
  std::size_t connections_max() const { return connections_max_; }

 private:
  using Counter = std::shared_ptr<std::atomic<std::size_t>>;

  const std::size_t connections_max_;
  const Counter served_ = std::make_shared<std::atomic<std::size_t>>();
  const Counter refused_ = std::make_shared<std::atomic<std::size_t>>();
};

// Accepts connections, and deals them to the loops in turn. Destroy it after the loops have stopped.
class Listener {
 public:
  // Runs on the loop that the socket belongs to.
  using Accept = std::function<void(IoLoop&, asio::ip::tcp::socket, ConnectionSlots::Slot)>;

  // Clients can connect from now on, and wait until Start().
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Address& address,
                                                        std::span<const std::unique_ptr<IoLoop>> loops);

  std::uint16_t port() const { return endpoint_.port(); }
  bool loopback() const { return endpoint_.address().is_loopback(); }

  void Start(ConnectionSlots& slots, Accept accept);
  void Stop();

 private:
  explicit Listener(std::span<const std::unique_ptr<IoLoop>> loops) : loops_(loops), acceptor_(loops[0]->context()) {}

  void AcceptNext();

  std::span<const std::unique_ptr<IoLoop>> loops_;
  asio::ip::tcp::acceptor acceptor_;
  asio::ip::tcp::endpoint endpoint_;
  ConnectionSlots* slots_ = nullptr;
  Accept accept_;
  std::size_t accepted_ = 0;
  std::unique_ptr<Loop::Timer> pause_;
};

}  // namespace braid
