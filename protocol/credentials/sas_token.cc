#include "protocol/credentials/sas_token.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>

#include "protocol/error.h"
#include "protocol/percent.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr absl::string_view kSasScheme = "SharedAccessSignature ";
constexpr std::size_t kSasTokenBytesMax = 4096;
constexpr std::int64_t kSasExpirySecondsMax = 253'402'300'799;  // The end of 9999. A later one is cut to it.

using Sha256 = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* OctetsOf(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

Sha256 DigestOf(std::string_view text) {
  Sha256 digest{};
  BRAID_CHECK(SHA256(OctetsOf(text), text.size(), digest.data()) != nullptr);
  return digest;
}

// The secret's own characters are the key, although they look like base64.
std::string SignatureOf(std::string_view text, std::string_view secret) {
  Sha256 mac{};
  BRAID_CHECK(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), OctetsOf(text), text.size(),
                   mac.data(), nullptr) != nullptr);
  return absl::Base64Escape({reinterpret_cast<const char*>(mac.data()), mac.size()});
}

absl::Status BadSasToken(std::string_view problem) {
  return Error(ErrorCode::kUnauthorized,
               "the token {}; it should read 'SharedAccessSignature sr=...&sig=...&se=...&skn=...'", problem);
}

}  // namespace

std::string PathOfUri(std::string_view text) {
  absl::string_view uri = ToAbsl(text);
  if (const std::size_t scheme = uri.find("://"); scheme != absl::string_view::npos) uri.remove_prefix(scheme + 3);
  const std::size_t slash = uri.find('/');
  return slash == absl::string_view::npos ? "" : std::string(absl::StripSuffix(uri.substr(slash + 1), "/"));
}

bool SecretsAreEqual(std::string_view one, std::string_view other) {
  return CRYPTO_memcmp(DigestOf(one).data(), DigestOf(other).data(), SHA256_DIGEST_LENGTH) == 0;
}

bool SasToken::IsSignedBy(std::string_view secret) const {
  return SecretsAreEqual(signature, SignatureOf(signed_text, secret));
}

absl::StatusOr<SasToken> ParseSasToken(std::string_view text) {
  if (text.size() > kSasTokenBytesMax) return BadSasToken(fmt::format("is over {} bytes", kSasTokenBytesMax));
  if (!absl::StartsWithIgnoreCase(ToAbsl(text), kSasScheme)) return BadSasToken("is of another kind");
  std::map<absl::string_view, absl::string_view> written;
  for (const absl::string_view part : absl::StrSplit(ToAbsl(text).substr(kSasScheme.size()), '&')) {
    const std::pair<absl::string_view, absl::string_view> field = absl::StrSplit(part, absl::MaxSplits('=', 1));
    if (!written.insert(field).second) return BadSasToken("has a field twice");
  }
  std::map<std::string_view, std::string> decoded;
  for (const char* name : {"sr", "sig", "se", "skn"}) {
    decoded[name] = PercentDecode(FromAbsl(written[name]), false).value_or("");
    if (decoded[name].empty()) return BadSasToken(fmt::format("has no readable {}", name));
  }
  std::int64_t seconds = 0;
  if (!absl::SimpleAtoi(decoded["se"], &seconds) || seconds < 0) return BadSasToken("has an se that is not a time");
  return SasToken{.key_name = decoded["skn"],
                  .path = PathOfUri(decoded["sr"]),
                  .expires = Timestamp(std::chrono::seconds(std::min(seconds, kSasExpirySecondsMax))),
                  .signed_text = fmt::format("{}\n{}", FromAbsl(written["sr"]), FromAbsl(written["se"])),
                  .signature = decoded["sig"]};
}

std::string MakeSasToken(std::string_view uri, std::string_view key_name, std::string_view secret, Timestamp expires) {
  const std::string resource = PercentEncode(uri);
  const std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(expires.time_since_epoch()).count();
  return fmt::format("{}sr={}&sig={}&se={}&skn={}", FromAbsl(kSasScheme), resource,
                     PercentEncode(SignatureOf(fmt::format("{}\n{}", resource, seconds), secret)), seconds,
                     PercentEncode(key_name));
}

}  // namespace braid
