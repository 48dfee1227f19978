// Every failure is an absl::Status. These functions read braid's own code and details from it. Comes with every
// client's header.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "braid/types.h"

namespace braid {

// The numbers are part of the native protocol. A later broker may send others, and IsRetriable() holds for those too.
enum class ErrorCode : std::uint16_t {
  kOk = 0,
  kInternal = 1,           // A fault in the broker, or a failure that did not come from braid.
  kMalformed = 2,          // A request or a reply cannot be decoded.
  kUnsupported = 3,        // The peer lacks this version or call or is not braid, or stored data is newer.
  kInvalidArgument = 4,    // A wrong option or value.
  kLimitExceeded = 5,      // The message names the limit.
  kUnauthorized = 6,       // The credentials are missing or wrong, have expired, or were withdrawn.
  kUnavailable = 7,        // The broker is out of reach, stopping or full.
  kTimedOut = 8,           // One of the client's deadlines passed.
  kCancelled = 9,          // The client was closed, aborted or stopped.
  kNotOwner = 10,          // Another node of the cluster has this.
  kUnknownHub = 11,        // It was never made, or has been deleted.
  kHubExists = 12,         // Names that differ only by case are the same.
  kUnknownPartition = 13,  // The hub, or the reader, has no such partition.
  kEventsRefused = 14,     // A batch was refused for some of its events. A producer gives each its own error.
  kOutOfOrder = 15,        // An earlier batch of the producer is missing.
  kProducerFenced = 16,    // The producer's id has been used with a higher epoch.
  kDiskFull = 17,          // Nothing was stored.
  kStorageFailed = 18,     // A write or a sync failed.
  kPositionExpired = 19,   // Retention has removed that sequence.
  kPositionAhead = 20,     // The sequence is past the end of its partition.
  kDamaged = 21,           // Stored events fail their checksum.
  kUnknownGroup = 22,      // The hub has no such group.
  kUnknownMember = 23,     // The group has removed this member.
  kPartitionLost = 24,     // The member no longer holds that partition.
  kGroupActive = 25,       // The call needs a group without members.
  kConflict = 26,          // Something else changed the same thing first, or a row does not meet a condition.
  kKeyFull = 27,           // The write would take its key past HubSettings::key_bytes_max.
  kBadCursor = 28,         // A page's cursor is damaged, or belongs to another query.
  kThrottled = 29,         // A shard is over its share of HubSettings::throughput.
  kForbidden = 30,         // The credentials lack the right, or are for another hub.
  kNotFound = 31,          // There is no such access key, node, backup or route.
};

// One cause of kEventsRefused.
struct RefusedEvent {
  std::uint32_t index = 0;  // Within its batch.
  ErrorCode code = ErrorCode::kInvalidArgument;
  std::string message{};
};

// All that a failure says besides its message.
struct ErrorDetails {
  ErrorCode code = ErrorCode::kOk;
  bool retriable = false;                 // Whether the same request may succeed later.
  std::string owner{};                    // kNotOwner: the HOST:PORT to ask instead, if any node has it.
  std::optional<Sequence> resume{};       // kPositionExpired, kPositionAhead, kDamaged: the nearest readable position.
  std::vector<RefusedEvent> events{};     // kEventsRefused: the events at fault.
  std::optional<Duration> retry_after{};  // The request was not begun, and is worth repeating after this.
};

// An OK status has the code kOk.
ErrorDetails DetailsOf(const absl::Status& status);
// Short for the fields of DetailsOf().
ErrorCode CodeOf(const absl::Status& status);
bool IsRetriable(const absl::Status& status);
// Names the thing and the cause, for people. Its words may change between releases.
std::string MessageOf(const absl::Status& status);
// The code as the protocol spells it, such as "unknown_hub". One from a later release is "internal".
std::string_view NameOf(ErrorCode code);

}  // namespace braid
