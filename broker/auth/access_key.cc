#include "broker/auth/access_key.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>

#include "protocol/choice.h"

namespace braid {
namespace {

constexpr std::size_t kAccessKeyNameBytesMax = 256;
constexpr std::size_t kSecretBytesMin = 16;
constexpr std::size_t kSecretBytesMax = 256;
constexpr std::size_t kSecretRandomBytes = 32;

constexpr auto kRightNames = std::to_array<std::string_view>({"send", "listen", "manage"});
constexpr std::array kRightFields{&Rights::send, &Rights::listen, &Rights::manage};

}  // namespace

bool Rights::Include(Right right) const {
  switch (right) {
    case Right::kKey:
    case Right::kAny:
      return true;
    case Right::kSend:
      return send;
    case Right::kListen:
      return listen;
    case Right::kManage:
    case Right::kAccess:
      break;
  }
  return manage;
}

absl::Status CheckAccessKeyName(std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
  // A name of dots alone could not stand in a URL.
  if (name.size() <= kAccessKeyNameBytesMax && name.find_first_not_of('.') != std::string_view::npos &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return Error(ErrorCode::kInvalidArgument,
               "{} cannot name an access key: use up to {} letters, digits, '.', '_' and '-'", Quote(name),
               kAccessKeyNameBytesMax);
}

absl::Status CheckSecret(std::string_view secret) {
  if (secret.size() >= kSecretBytesMin && secret.size() <= kSecretBytesMax &&
      std::ranges::all_of(secret, [](char c) { return absl::ascii_isgraph(c) && c != ';'; })) {
    return absl::OkStatus();
  }
  return Error(ErrorCode::kInvalidArgument,
               "a secret is {} to {} ASCII characters, with no space or ';' ('openssl rand -base64 32' makes one)",
               kSecretBytesMin, kSecretBytesMax);
}

absl::StatusOr<Rights> ParseRights(std::span<const std::string> names) {
  if (names.empty()) return Error(ErrorCode::kInvalidArgument, "a key needs a right: send, listen or manage");
  Rights rights;
  for (const std::string& name : names) {
    BRAID_ASSIGN_OR_RETURN(const auto index,
                           ParseChoice<std::size_t>("right", absl::AsciiStrToLower(name), kRightNames));
    rights.*kRightFields.at(index) = true;
  }
  return rights.manage ? Rights{true, true, true} : rights;
}

std::string NewSecret() {
  std::array<unsigned char, kSecretRandomBytes> bytes{};
  BRAID_CHECK(RAND_priv_bytes(bytes.data(), bytes.size()) == 1);
  return absl::Base64Escape({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

json::object AccessKeyToJson(const AccessKey& key, bool with_secrets) {
  const auto or_null = [](const std::string& text) { return text.empty() ? json::value() : json::value(text); };
  json::array rights;
  for (std::size_t i = 0; i < kRightNames.size(); ++i) {
    if (key.rights.*kRightFields.at(i)) rights.emplace_back(kRightNames.at(i));
  }
  json::object object{
      {"name", key.name}, {"rights", std::move(rights)}, {"hub", or_null(key.hub)}, {"configured", key.configured}};
  if (with_secrets) {
    object["primary_secret"] = key.primary_secret;
    object["secondary_secret"] = or_null(key.secondary_secret);
  }
  return object;
}

absl::StatusOr<AccessKey> AccessKeyFromJson(JsonFields fields) {
  AccessKey key{.name = fields.String("name"),
                .hub = fields.String("hub", ""),
                .primary_secret = fields.String("primary_secret"),
                .secondary_secret = fields.String("secondary_secret")};
  BRAID_ASSIGN_OR_RETURN(key.rights, ParseRights(fields.Strings("rights")));
  BRAID_RETURN_IF_ERROR(fields.status());
  return key;
}

}  // namespace braid
