#include "broker/kafka/faults.h"

#include "protocol/error.h"

namespace braid::kafka {
namespace {

Code TopicCodeOf(const ErrorDetails& details) {
  switch (details.code) {
    case ErrorCode::kOk:
      return Code::kNone;
    case ErrorCode::kMalformed:
      return Code::kInvalidRecord;
    case ErrorCode::kEventsRefused:
      return !details.events.empty() && details.events.front().code == ErrorCode::kLimitExceeded
                 ? Code::kMessageTooLarge
                 : Code::kInvalidRecord;
    case ErrorCode::kLimitExceeded:
      return Code::kMessageTooLarge;
    case ErrorCode::kUnauthorized:
    case ErrorCode::kForbidden:
      return Code::kTopicAuthorizationFailed;
    case ErrorCode::kUnknownHub:
    case ErrorCode::kUnknownPartition:
      return Code::kUnknownTopicOrPartition;
    case ErrorCode::kHubExists:
      return Code::kTopicAlreadyExists;
    case ErrorCode::kNotOwner:
      return Code::kNotLeaderOrFollower;
    case ErrorCode::kUnavailable:
    case ErrorCode::kTimedOut:
    case ErrorCode::kThrottled:
      return Code::kRequestTimedOut;
    case ErrorCode::kDiskFull:
    case ErrorCode::kStorageFailed:
      return Code::kStorageError;
    case ErrorCode::kOutOfOrder:
      return Code::kOutOfOrderSequenceNumber;
    case ErrorCode::kProducerFenced:
      return Code::kInvalidProducerEpoch;
    case ErrorCode::kPositionExpired:
    case ErrorCode::kPositionAhead:
      return Code::kOffsetOutOfRange;
    case ErrorCode::kDamaged:
      return Code::kCorruptMessage;
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kUnsupported:
    case ErrorCode::kConflict:
    case ErrorCode::kKeyFull:
      return Code::kPolicyViolation;
    default:
      return Code::kUnknownServerError;
  }
}

}  // namespace

Fault FaultOf(const absl::Status& status) {
  if (status.ok()) return {};
  return {TopicCodeOf(DetailsOf(status)), MessageOf(status)};
}

}  // namespace braid::kafka
