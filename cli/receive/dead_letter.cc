#include "cli/receive/dead_letter.h"

#include "cli/connection.h"
#include "cli/shell/output.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

// Short, so that a signal or a revoked partition is not kept waiting. The caller tries again.
constexpr Duration kParkTimeout = std::chrono::seconds(10);

}  // namespace

absl::StatusOr<DeadLetterHub> DeadLetterHub::Open(const std::string& hub, Origin origin, ConnectionOptions connection) {
  connection.on_connection_change = nullptr;  // The consumer's connection reports the same outages.
  const ProducerOptions options{.connection = std::move(connection), .delivery_timeout = kParkTimeout};
  BRAID_ASSIGN_OR_RETURN(Producer producer, WithAdvice(Producer::Open(hub, options), hub));
  if (producer.hub().durability != Durability::kDurable) {
    return Error(ErrorCode::kInvalidArgument,
                 "hub {} is buffered, and a dead-letter hub must be durable (braid hub update {} --durability durable)",
                 Quote(hub), ShellWord(hub));
  }
  if (producer.hub().keys != KeySchema()) {
    return Error(ErrorCode::kInvalidArgument,
                 "hub {} is {}, and a dead-letter hub must take any event: use a stream without key paths", Quote(hub),
                 DescribeKeySchema(producer.hub().keys));
  }
  return DeadLetterHub(std::move(producer), std::move(origin));
}

absl::Status DeadLetterHub::Park(std::span<const ReceivedEvent> events, const std::string& reason) {
  absl::Status status;
  for (const ReceivedEvent& event : events) {
    if (status.ok()) status = Enqueue(event, reason);
  }
  status.Update(producer_.Flush());
  return status.ok() ? status : WithContext(status, fmt::format("cannot park the batch in hub {}", Quote(name())));
}

absl::Status DeadLetterHub::Enqueue(const ReceivedEvent& event, const std::string& reason) {
  const std::vector<Property> own = event.properties();
  std::vector<Property> marked = own;
  std::erase_if(marked, [](const Property& property) { return property.name.starts_with("dead_letter."); });
  marked.insert(marked.end(), {{"dead_letter.hub", origin_.hub},
                               {"dead_letter.group", origin_.group},
                               {"dead_letter.partition", std::to_string(event.partition)},
                               {"dead_letter.sequence", std::to_string(event.sequence)},
                               {"dead_letter.enqueued", FormatTime(event.enqueued)},
                               {"dead_letter.reason", reason}});
  if (event.sort_key) marked.push_back({"dead_letter.sort_key", std::string(*event.sort_key)});
  if (event.deleted) marked.push_back({"dead_letter.deleted", "true"});
  absl::Status status = producer_.Enqueue({event.body, marked}, {.partition_key = event.key});
  if (CodeOf(status) != ErrorCode::kLimitExceeded) return status;
  Say(fmt::format("event {}:{} has no room for its origin, and is parked without it", event.partition, event.sequence));
  return producer_.Enqueue({event.body, own}, {.partition_key = event.key});
}

}  // namespace braid::cli
