#include "broker/net/shared_port.h"

namespace braid {
namespace {

class SharedPortSession final : public Session {
 public:
  explicit SharedPortSession(absl::AnyInvocable<std::shared_ptr<Session>(char)> choose) : choose_(std::move(choose)) {}

  void Opened(Transport& transport) override { transport_ = &transport; }
  std::span<char> Room() override { return chosen_ ? chosen_->Room() : std::span(&first_, 1); }
  void Received(std::size_t size) override {
    if (!chosen_) {
      chosen_ = choose_(first_);
      chosen_->Opened(*transport_);
      const std::span<char> room = chosen_->Room();
      if (room.empty()) return;  // It has refused the client already.
      room.front() = first_;
    }
    chosen_->Received(size);
  }
  bool InputEnded() override { return chosen_ && chosen_->InputEnded(); }
  void Sent() override { chosen_->Sent(); }
  std::optional<std::uint64_t> AwaitedProgress() const override { return chosen_ ? chosen_->AwaitedProgress() : 0; }
  void Finish(absl::Status reason) override {
    chosen_ ? chosen_->Finish(std::move(reason)) : transport_->CloseAfterSending();
  }
  void Closed() override {
    if (chosen_) chosen_->Closed();
  }

 private:
  absl::AnyInvocable<std::shared_ptr<Session>(char)> choose_;
  Transport* transport_ = nullptr;
  char first_ = 0;
  std::shared_ptr<Session> chosen_;
};

}  // namespace

std::shared_ptr<Session> ChooseByFirstByte(absl::AnyInvocable<std::shared_ptr<Session>(char)> choose) {
  return std::make_shared<SharedPortSession>(std::move(choose));
}

}  // namespace braid
