#include "broker/amqp/link.h"

#include "broker/amqp/channel.h"
#include "protocol/error.h"

namespace braid::amqp {

void Link::Close(const Fault& fault) {
  if (attached()) channel_->CloseLink(*this, fault);
}

void Link::WantTurn() {
  if (attached()) channel_->GiveTurn(*this);
}

void Link::Receive(std::string_view /*message*/, std::uint32_t /*format*/, Callback<absl::Status> settle) {
  settle(Error(ErrorCode::kUnsupported, "this link takes no messages"));
}

bool Link::CanSend() const { return attached() && !client_sends_ && credit_ > 0 && channel_->CanSend(); }

void Link::Send(std::span<const std::string_view> pieces) { channel_->SendMessage(*this, pieces); }

void Link::RanDry() {
  if (attached() && draining_) channel_->EndDrain(*this);
}

}  // namespace braid::amqp
