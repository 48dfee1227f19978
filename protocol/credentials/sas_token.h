// Shared access signatures, as Azure's SDKs make them: "SharedAccessSignature sr=URI&sig=HMAC&se=EXPIRY&skn=NAME".
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "braid/types.h"

namespace braid {

struct SasToken {
  std::string key_name;
  std::string path;  // Of its URI, without a slash at either end: empty for the whole node, or starting with a hub.
  Timestamp expires;
  std::string signed_text;  // As it was written, since clients differ in how they encode a URI.
  std::string signature;    // In base64.

  // In constant time.
  bool IsSignedBy(std::string_view secret) const;
};

// kUnauthorized, without repeating the text.
absl::StatusOr<SasToken> ParseSasToken(std::string_view text);
// `expires` is rounded up to a second.
std::string MakeSasToken(std::string_view uri, std::string_view key_name, std::string_view secret, Timestamp expires);

// Without a slash at either end. The host means nothing: a broker has many names, and only it has its secrets.
std::string PathOfUri(std::string_view text);

// In a time that does not depend on where they differ.
bool SecretsAreEqual(std::string_view one, std::string_view other);

}  // namespace braid
