// No change to a token's resource or expiry passes for signed, and a token that is made is read back.
#include "protocol/credentials/sas_token.h"
#include "broker/auth/key_ring.h"
#include "protocol/error.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzSasToken(std::string_view input) {
  // The corpus has this one token with a true signature.
  const std::string secret = "s3cr3t";
  const Timestamp expires{std::chrono::seconds(4'000'000'000)};
  KeyRing ring;
  ring.Put({.name = "shop", .rights = {.send = true}, .primary_secret = secret});
  const auto principal = ring.Authenticate({.token = std::string(input)});
  if (principal.ok()) {
    BRAID_CHECK(ParseSasToken(input).value().expires == expires);
    BRAID_CHECK((*principal)->Require(Right::kSend, "orders").ok());
    BRAID_CHECK(!(*principal)->Require(Right::kSend, "rows").ok());
    BRAID_CHECK(!(*principal)->Require(Right::kListen, "orders").ok());
  }

  const std::string_view name = TakeLine(input).substr(0, 256);
  const std::string_view uri = input.substr(0, 256);
  if (!name.empty() && !uri.empty()) {
    const SasToken made = ParseSasToken(MakeSasToken(uri, name, secret, expires)).value();
    BRAID_CHECK(made.key_name == name && made.path == PathOfUri(uri) && made.expires == expires);
    BRAID_CHECK(made.IsSignedBy(secret) && !made.IsSignedBy("another"));
  }
  return principal.ok();
}

}  // namespace braid::fuzz
