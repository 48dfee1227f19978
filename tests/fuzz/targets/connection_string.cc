// A connection string is written as it was read, and an error never repeats its secret.
#include "protocol/credentials/connection_string.h"
#include "protocol/error.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzConnectionString(std::string_view input) {
  const absl::StatusOr<ConnectionString> parts = ParseConnectionString(input);
  if (!parts.ok()) {
    BRAID_CHECK(MessageOf(parts.status()).find("s3cr3t") == std::string::npos);
    return false;
  }
  BRAID_CHECK(!parts->credentials.empty());
  BRAID_CHECK(ParseConnectionString(FormatConnectionString(*parts)).value() == *parts);
  return true;
}

}  // namespace braid::fuzz
