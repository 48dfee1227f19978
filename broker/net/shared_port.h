// Several protocols on one port, told apart by the first byte that a client sends.
#pragma once

#include <absl/functional/any_invocable.h>

#include <memory>

#include "broker/net/session.h"

namespace braid {

// Becomes the session that `choose` gives.
std::shared_ptr<Session> ChooseByFirstByte(absl::AnyInvocable<std::shared_ptr<Session>(char)> choose);

}  // namespace braid
