// Event Hubs' connection strings: "Endpoint=sb://HOST[:PORT]/;SharedAccessKeyName=NAME;SharedAccessKey=SECRET".
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "protocol/address.h"
#include "protocol/credentials/credentials.h"

namespace braid {

struct ConnectionString {
  Address address;  // Port 0 if the string has none.
  bool tls = true;  // Off with UseDevelopmentEmulator=true, as in Azure's SDKs.
  Credentials credentials;
  std::string hub;  // EntityPath.

  friend bool operator==(const ConnectionString&, const ConnectionString&) = default;
};

// An error never repeats the text, which holds a secret.
absl::StatusOr<ConnectionString> ParseConnectionString(std::string_view text);
std::string FormatConnectionString(const ConnectionString& parts);

}  // namespace braid
