#include "broker/kafka/group_fields.h"

#include <fmt/format.h>

#include "protocol/text.h"

namespace braid::kafka {

Code CodeOfGroupError(GroupError error) {
  switch (error) {
    case GroupError::kNone:
      return Code::kNone;
    case GroupError::kInvalidName:
      return Code::kInvalidGroupId;
    case GroupError::kInvalidRequest:
      return Code::kInvalidRequest;
    case GroupError::kInvalidSessionTimeout:
      return Code::kInvalidSessionTimeout;
    case GroupError::kForbidden:
      return Code::kGroupAuthorizationFailed;
    case GroupError::kInconsistentProtocol:
      return Code::kInconsistentGroupProtocol;
    case GroupError::kMemberIdRequired:
      return Code::kMemberIdRequired;
    case GroupError::kUnknownMember:
      return Code::kUnknownMemberId;
    case GroupError::kIllegalGeneration:
      return Code::kIllegalGeneration;
    case GroupError::kFenced:
      return Code::kFencedInstanceId;
    case GroupError::kRebalancing:
      return Code::kRebalanceInProgress;
    case GroupError::kFull:
      return Code::kGroupMaxSizeReached;
    case GroupError::kNotFound:
      return Code::kGroupIdNotFound;
    case GroupError::kNotEmpty:
      return Code::kNonEmptyGroup;
    case GroupError::kSubscribed:
      return Code::kGroupSubscribedToTopic;
    case GroupError::kBusy:
      return Code::kCoordinatorLoadInProgress;
    case GroupError::kUnavailable:
      return Code::kCoordinatorNotAvailable;
    case GroupError::kElsewhere:
      return Code::kNotCoordinator;
  }
  return Code::kUnknownServerError;
}

Code Conclude(const Call& call, std::string_view group, const GroupOutcome& outcome) {
  if (!outcome.reason.empty()) call.Warn(fmt::format("refused for group {}: {}", Quote(group), outcome.reason));
  return CodeOfGroupError(outcome.error);
}

MemberName ReadMemberName(Call& call, std::int16_t instance_from) {
  MemberName name{std::string(call.in.String())};
  if (call.version >= instance_from) name.instance = call.in.NullableString();
  return name;
}

MemberClaim ReadMemberClaim(Call& call, std::int16_t instance_from) {
  const std::int32_t generation = call.in.Int32();
  return {ReadMemberName(call, instance_from), generation};
}

}  // namespace braid::kafka
