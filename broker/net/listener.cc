#include "broker/net/listener.h"

#include "protocol/error.h"

namespace braid {

using asio::ip::tcp;

ConnectionSlots::Slot ConnectionSlots::Take() {
  const auto take = [](const Counter& counter, std::size_t count_max) {
    const bool free = ++*counter <= count_max;
    std::shared_ptr<void> held(counter.get(), [counter](void* /*unused*/) { --*counter; });
    return free ? held : nullptr;
  };
  if (std::shared_ptr<void> held = take(served_, connections_max_)) return {std::move(held), absl::OkStatus()};
  return {take(refused_, kRefusalsMax),
          Error(ErrorCode::kUnavailable, "the broker is at its limit of {} connections (limits.connections_max)",
                connections_max_)};
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const Address& address,
                                                         std::span<const std::unique_ptr<IoLoop>> loops) {
  std::unique_ptr<Listener> listener(new Listener(loops));
  tcp::acceptor& acceptor = listener->acceptor_;
  try {
    const auto found = tcp::resolver(acceptor.get_executor())
                           .resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
    tcp::endpoint endpoint = *found.begin();
    for (const auto& candidate : found) {  // For "localhost", clients try IPv4 more often than not.
      if (!endpoint.address().is_v4() && candidate.endpoint().address().is_v4()) endpoint = candidate;
    }
    acceptor.open(endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.listen();
    listener->endpoint_ = acceptor.local_endpoint();
  } catch (const boost::system::system_error& failure) {
    return Error(ErrorCode::kUnavailable, "cannot listen on {}: {}", FormatAddress(address), failure.code().message());
  }
  return listener;
}

void Listener::Start(ConnectionSlots& slots, Accept accept) {
  slots_ = &slots;
  accept_ = std::move(accept);
  loops_[0]->Post([this] { AcceptNext(); });
}

void Listener::Stop() {
  loops_[0]->Post([this] {
    boost::system::error_code ignored;
    std::ignore = acceptor_.close(ignored);
  });
}

void Listener::AcceptNext() {
  if (!acceptor_.is_open()) return;
  IoLoop& loop = *loops_[accepted_++ % loops_.size()];
  acceptor_.async_accept(loop.context(), [this, &loop](boost::system::error_code error, tcp::socket socket) {
    if (error) {  // Such as running out of descriptors, which trying again at once would not cure.
      pause_ = loops_[0]->After(Duration(50), [this] { AcceptNext(); });
      return;
    }
    if (ConnectionSlots::Slot slot = slots_->Take(); slot.held) {
      loop.Post([this, &loop, socket = std::move(socket), slot = std::move(slot)]() mutable {
        accept_(loop, std::move(socket), std::move(slot));
      });
    }
    AcceptNext();
  });
}

}  // namespace braid
