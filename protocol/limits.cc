#include "protocol/limits.h"

#include "protocol/error.h"

namespace braid {

absl::Status CheckEvent(const Limits& limits, std::size_t key_bytes, std::size_t event_bytes, std::size_t properties) {
  if (key_bytes > limits.key_length_max) {
    return Error(ErrorCode::kLimitExceeded, "the key is {} bytes, over the limit of {} (limits.key_length_max)",
                 key_bytes, FormatSize(limits.key_length_max));
  }
  if (event_bytes > limits.event_bytes_max) {
    return Error(ErrorCode::kLimitExceeded, "the event is {} bytes, over the limit of {} (limits.event_bytes_max)",
                 event_bytes, FormatSize(limits.event_bytes_max));
  }
  if (properties > kPropertiesMax) {
    return Error(ErrorCode::kLimitExceeded, "the event has {} properties, over the limit of {}", properties,
                 kPropertiesMax);
  }
  return absl::OkStatus();
}

json::object LimitsToJson(const Limits& limits) {
  return {{"event_bytes_max", limits.event_bytes_max},
          {"key_length_max", limits.key_length_max},
          {"batch_bytes_max", limits.batch_bytes_max},
          {"frame_bytes_max", limits.frame_bytes_max},
          {"partitions_max", limits.partitions_max}};
}

absl::StatusOr<Limits> LimitsFromJson(JsonFields fields) {
  const Limits limits{.event_bytes_max = fields.Integer<std::size_t>("event_bytes_max"),
                      .key_length_max = fields.Integer<std::size_t>("key_length_max"),
                      .batch_bytes_max = fields.Integer<std::size_t>("batch_bytes_max"),
                      .frame_bytes_max = fields.Integer<std::size_t>("frame_bytes_max"),
                      .partitions_max = fields.Integer<std::size_t>("partitions_max")};
  BRAID_RETURN_IF_ERROR(fields.status());
  return limits;
}

}  // namespace braid
