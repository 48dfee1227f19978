// A node's access keys.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "broker/auth/principal.h"

namespace braid {

// A key's name and one of its secrets, or a token, or nothing.
struct Credentials {
  std::string key_name;
  std::string secret;
  std::string token;  // "SharedAccessSignature sr=..."
};

// Safe to call from any thread.
class Access {
 public:
  // A node without keys accepts any credentials.
  bool has_keys() const;
  // kUnauthorized, in the same words whether the name or the secret is wrong.
  absl::StatusOr<std::shared_ptr<const Principal>> Authenticate(const Credentials& credentials) const;
};

}  // namespace braid
