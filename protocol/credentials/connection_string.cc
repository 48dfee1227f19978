#include "protocol/credentials/connection_string.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::size_t kConnectionStringBytesMax = 8192;

struct ConnectionFields {
  std::string endpoint;
  std::string key_name;
  std::string secret;
  std::string token;
  std::string hub;
  std::string emulator;
};

struct ConnectionField {
  std::string_view name;
  std::string ConnectionFields::* value;
};

constexpr auto kConnectionFields = std::to_array<ConnectionField>({
    {"Endpoint", &ConnectionFields::endpoint},
    {"SharedAccessKeyName", &ConnectionFields::key_name},
    {"SharedAccessKey", &ConnectionFields::secret},
    {"SharedAccessSignature", &ConnectionFields::token},
    {"EntityPath", &ConnectionFields::hub},
    {"UseDevelopmentEmulator", &ConnectionFields::emulator},
});

absl::Status BadConnectionString(std::string_view problem) {
  return Error(
      ErrorCode::kInvalidArgument,
      "the connection string {}; write Endpoint=sb://HOST:PORT/;SharedAccessKeyName=NAME;SharedAccessKey=SECRET",
      problem);
}

// Files of variables and secrets leave these around a value.
absl::string_view WithoutWrapping(std::string_view text) {
  const absl::string_view bare = absl::StripAsciiWhitespace(ToAbsl(WithoutBom(text)));
  const bool quoted = bare.size() >= 2 && bare.front() == bare.back() && (bare.front() == '"' || bare.front() == '\'');
  return quoted ? bare.substr(1, bare.size() - 2) : bare;
}

// Fields of other names are for other clients, such as TransportType.
absl::StatusOr<ConnectionFields> SplitConnectionString(std::string_view text) {
  if (text.size() > kConnectionStringBytesMax) {
    return BadConnectionString(fmt::format("is over {} bytes", kConnectionStringBytesMax));
  }
  if (!IsUtf8(text)) return BadConnectionString("is not UTF-8 text");
  ConnectionFields fields;
  for (const absl::string_view part : absl::StrSplit(WithoutWrapping(text), ';', absl::SkipWhitespace())) {
    const std::size_t equals = part.find('=');
    if (equals == absl::string_view::npos) return BadConnectionString("has a part with no '='");
    const auto* field = std::ranges::find_if(kConnectionFields, [&](const ConnectionField& each) {
      return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(part.substr(0, equals)), ToAbsl(each.name));
    });
    if (field == kConnectionFields.end()) continue;
    std::string& value = fields.*field->value;
    if (!value.empty()) return BadConnectionString(fmt::format("has {} twice", field->name));
    value = std::string(absl::StripAsciiWhitespace(part.substr(equals + 1)));
  }
  return fields;
}

absl::StatusOr<Address> AddressOfEndpoint(absl::string_view endpoint) {
  if (endpoint.empty()) return BadConnectionString("has no Endpoint");
  if (const std::size_t scheme = endpoint.find("://"); scheme != absl::string_view::npos) {
    endpoint.remove_prefix(scheme + 3);
  }
  absl::StatusOr<Address> address = ParseAddress(FromAbsl(absl::StripSuffix(endpoint, "/")), 0);
  return address.ok() ? address : BadConnectionString("has an Endpoint that is not an address");
}

}  // namespace

absl::StatusOr<ConnectionString> ParseConnectionString(std::string_view text) {
  BRAID_ASSIGN_OR_RETURN(const ConnectionFields fields, SplitConnectionString(text));
  BRAID_ASSIGN_OR_RETURN(const Address address, AddressOfEndpoint(fields.endpoint));
  const Credentials credentials{fields.key_name, fields.secret, fields.token};
  if (credentials.empty()) return BadConnectionString("has no key (in a shell, put it in quotes)");
  if (!fields.token.empty() && !(fields.key_name.empty() && fields.secret.empty())) {
    return BadConnectionString("has both a key and a SharedAccessSignature");
  }
  if (fields.key_name.empty() != fields.secret.empty()) {
    return BadConnectionString(fields.secret.empty() ? "has no SharedAccessKey" : "has no SharedAccessKeyName");
  }
  const bool plain = absl::EqualsIgnoreCase(fields.emulator, "true");
  if (!plain && !fields.emulator.empty() && !absl::EqualsIgnoreCase(fields.emulator, "false")) {
    return BadConnectionString("has a UseDevelopmentEmulator that is neither true nor false");
  }
  return ConnectionString{address, !plain, credentials, fields.hub};
}

std::string FormatConnectionString(const ConnectionString& parts) {
  const std::string address = FormatAddress(parts.address);
  const Credentials& credentials = parts.credentials;
  std::string text =
      fmt::format("Endpoint=sb://{}/;", parts.address.port == 0 ? address.substr(0, address.rfind(':')) : address);
  text += credentials.token.empty()
              ? fmt::format("SharedAccessKeyName={};SharedAccessKey={}", credentials.key_name, credentials.secret)
              : "SharedAccessSignature=" + credentials.token;
  if (!parts.hub.empty()) text += ";EntityPath=" + parts.hub;
  return parts.tls ? text : text + ";UseDevelopmentEmulator=true";
}

}  // namespace braid
