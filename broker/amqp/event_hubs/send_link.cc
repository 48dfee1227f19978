#include "broker/amqp/event_hubs/send_link.h"

#include "broker/amqp/event_hubs/stored_event.h"
#include "broker/hub/routed_send.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::amqp {
namespace {

// Its data sections each hold one message.
constexpr std::uint32_t kBatchMessageFormat = 0x80013700;

class SendLink final : public Link {
 public:
  SendLink(const Limits& limits, std::shared_ptr<Hub> hub, LinkAddress address, Permit permit)
      : limits_(limits), hub_(std::move(hub)), address_(std::move(address)), permit_(std::move(permit)) {}

 private:
  void Pump() override {
    if (const absl::Status allowed = permit_.Check(); !allowed.ok()) Close(allowed);
  }

  void Receive(std::string_view message, std::uint32_t format, Callback<absl::Status> settle) override {
    const absl::StatusOr<std::unique_ptr<RoutedSend>> send = Prepare(message, format);
    if (!send.ok()) {
      settle(send.status());
      return;
    }
    (*send)->Finish([settle = std::move(settle)](const SendReport& report) mutable { settle(report.status); });
  }

  absl::StatusOr<std::unique_ptr<RoutedSend>> Prepare(std::string_view bytes, std::uint32_t format) {
    if (absl::Status allowed = permit_.Check(); !allowed.ok()) {
      WantTurn();
      return allowed;
    }
    if (format != 0 && format != kBatchMessageFormat) {
      return Error(ErrorCode::kUnsupported, "there is no message format {:#x}", format);
    }
    BRAID_ASSIGN_OR_RETURN(const Message outer, Message::Read(bytes));
    BRAID_ASSIGN_OR_RETURN(std::unique_ptr<RoutedSend> send,
                           RoutedSend::Begin(hub_, limits_, std::nullopt, bytes.size()));
    send->KeepInOneBatch(address_.partition);
    EventMaker maker;
    if (format == 0) {
      BRAID_RETURN_IF_ERROR(Add(*send, maker, outer, std::nullopt));
      return send;
    }
    std::optional<std::string_view> shared_key = PartitionKeyIn(outer.annotations);
    bool first = true;
    for (std::string_view rest = outer.body; const std::optional<Value> section = Value::Take(rest); first = false) {
      if (!section->is_binary()) return Error(ErrorCode::kMalformed, "a batch has a body that is not data");
      BRAID_ASSIGN_OR_RETURN(const Message inner, Message::Read(section->content()));
      // Then the envelope has only copied that event's key, as buffered producers do, and it is not that of the rest.
      if (first && PartitionKeyIn(inner.annotations)) shared_key.reset();
      BRAID_RETURN_IF_ERROR(Add(*send, maker, inner, shared_key));
    }
    return send;
  }

  absl::Status Add(RoutedSend& send, EventMaker& maker, const Message& message,
                   std::optional<std::string_view> shared_key) const {
    BRAID_ASSIGN_OR_RETURN(GivenEvent event, maker.EventOf(message));
    if (!event.key) event.key = shared_key;
    if (address_.publisher && event.key.value_or(*address_.publisher) != *address_.publisher) {
      return Error(ErrorCode::kInvalidArgument, "publisher {} cannot send the key {}", Quote(*address_.publisher),
                   Quote(event.key.value_or("")));
    }
    if (address_.publisher) event.key = *address_.publisher;
    return send.Add(event);
  }

  const Limits& limits_;
  const std::shared_ptr<Hub> hub_;
  const LinkAddress address_;
  Permit permit_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Link>> MakeSendLink(const EventHubsContext& context, std::shared_ptr<Hub> hub,
                                                   LinkAddress address, Permit permit, const AttachRequest& request) {
  if (request.desired_capabilities.HasSymbol("com.microsoft:idempotent-producer")) {
    return Error(ErrorCode::kUnsupported, "idempotent retries are not offered over AMQP; turn that option off");
  }
  return std::make_shared<SendLink>(context.services.hubs.limits(), std::move(hub), std::move(address),
                                    std::move(permit));
}

}  // namespace braid::amqp
