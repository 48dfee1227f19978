// Who is asking, and the one check that every protocol makes of it.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string_view>

namespace braid {

// What a request needs. Manage includes the others.
enum class Right : std::uint8_t {
  kKey,  // Only good credentials, whatever they are for. The call shows no more than they allow.
  kAny,  // Any right on the hub.
  kSend,
  kListen,
  kManage,
  kAccess,  // Manage, with a key's own secret: a token must not lead to anything that outlives it.
};

// Safe to call from any thread.
class Principal {
 public:
  virtual ~Principal() = default;

  // `hub` is a name in any case, which need not exist; empty means the whole node. kUnauthorized once the credentials
  // have expired or been withdrawn, and kForbidden if they do not reach that far.
  virtual absl::Status Require(Right right, std::string_view hub) const = 0;
};

}  // namespace braid
