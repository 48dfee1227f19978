#include "broker/message/publisher.h"

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {

absl::StatusOr<std::optional<std::string_view>> KeySentAs(std::optional<std::string_view> publisher,
                                                          std::optional<std::string_view> key) {
  if (!publisher) return key;
  if (!key || key == publisher) return publisher;
  return Error(ErrorCode::kInvalidArgument, "publisher {} cannot send the key {}", Quote(*publisher), Quote(*key));
}

}  // namespace braid
