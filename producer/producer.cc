#include "braid/producer.h"

#include <thread>

#include "producer/engine.h"
#include "protocol/client/replies.h"

namespace braid {
namespace {

absl::Status CheckProducerOptions(const ProducerOptions& options) {
  BRAID_RETURN_IF_ERROR(sdk::CheckDurationOption("delivery_timeout", options.delivery_timeout));
  BRAID_RETURN_IF_ERROR(sdk::CheckDurationOption("linger", options.linger, Duration(0)));
  if (options.batch_bytes_max == 0 || options.memory_bytes_max < kKiB) {
    return Error(ErrorCode::kInvalidArgument,
                 "batch_bytes_max must be at least 1, and memory_bytes_max at least 1 KiB");
  }
  if (options.compression > Compression::kZstd) {
    return Error(ErrorCode::kInvalidArgument, "compression {} is not a codec", static_cast<int>(options.compression));
  }
  return absl::OkStatus();
}

absl::StatusOr<sdk::ProducerGrant> ReadProducerGrant(JsonFields fields) {
  sdk::ProducerGrant grant{.producer_id = fields.Integer<std::int64_t>("producer_id"),
                           .round_robin_start = fields.Integer<std::uint64_t>("round_robin_start")};
  BRAID_ASSIGN_OR_RETURN(grant.hub, sdk::ReadHub(fields.Object("hub")));
  return grant;
}

// The loop cannot wait for itself, so a producer that is dropped by its own callback is closed from another thread.
// Otherwise `engine` stays in place until the flush is over, since callbacks may still use the producer.
void Dispose(std::shared_ptr<sdk::ProducerEngine>& engine) {
  if (engine == nullptr) return;
  if (!engine->InCallback()) {
    engine->Close().IgnoreError();
    return;
  }
  engine->Abort();
  std::thread([owned = std::move(engine)] { owned->Close().IgnoreError(); }).detach();
}

}  // namespace

absl::StatusOr<Producer> Producer::Open(std::string_view hub, const ProducerOptions& options) {
  BRAID_RETURN_IF_ERROR(CheckProducerOptions(options));
  BRAID_ASSIGN_OR_RETURN(std::unique_ptr<sdk::Client> client, sdk::Client::Connect(options.connection));
  BRAID_ASSIGN_OR_RETURN(sdk::ProducerGrant grant,
                         sdk::ReadReply(client->Call("producer.open", {{"hub", hub}}), ReadProducerGrant));
  grant.limits = client->connection().limits();  // Only a request can start another handshake, and none is under way.
  return Producer(std::make_shared<sdk::ProducerEngine>(std::move(client), grant, options));
}

Producer& Producer::operator=(Producer&& other) noexcept {
  if (this == &other) return *this;
  Dispose(engine_);
  engine_ = std::move(other.engine_);
  return *this;
}

Producer::~Producer() { Dispose(engine_); }

SendResult Producer::Send(const Event& event, const SendOptions& options) { return engine_->Send(event, options); }

std::vector<SendResult> Producer::SendAll(std::span<const RoutedEvent> events) { return engine_->SendAll(events); }

absl::Status Producer::Send(const Event& event, const SendOptions& options, SendCallback callback) {
  return engine_->Enqueue(event, options, callback);
}

SendAwaitable Producer::SendAsync(const Event& event, const SendOptions& options) { return {*this, {event, options}}; }

void Producer::StartSend(const Event& event, const SendOptions& options, SendCallback callback) {
  const std::shared_ptr<sdk::ProducerEngine> engine =
      engine_;  // The callback may destroy this object before we return.
  engine->StartSend(event, options, callback);
}

absl::Status Producer::Flush() { return engine_->Flush(); }
absl::Status Producer::Close() { return engine_->Close(); }
void Producer::Abort() { engine_->Abort(); }
ProducerProgress Producer::progress() const { return engine_->progress(); }
const HubSettings& Producer::hub() const { return engine_->grant().hub.settings; }
std::size_t Producer::event_bytes_max() const { return engine_->grant().limits.event_bytes_max; }

bool SendAwaitable::await_suspend(std::coroutine_handle<> coroutine) {
  producer_->StartSend(event_.event, event_.options, [this, coroutine](const SendResult& result) {
    result_ = result;
    if (one_side_done_.exchange(true)) coroutine.resume();
  });
  return !one_side_done_.exchange(true);
}

}  // namespace braid
