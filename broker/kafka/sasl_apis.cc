// Logging in, with SASL PLAIN.
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "broker/auth/access.h"
#include "broker/kafka/apis.h"
#include "protocol/credentials/connection_string.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::kafka {
namespace {

constexpr std::string_view kMechanism = "PLAIN";

// The user is $ConnectionString, as on Event Hubs, or a key's name with its secret as the password.
absl::StatusOr<Credentials> CredentialsInToken(std::string_view token) {
  const std::vector<std::string> parts = absl::StrSplit(ToAbsl(token), absl::MaxSplits(absl::ByChar('\0'), 3));
  if (parts.size() != 3 || (!parts[0].empty() && parts[0] != parts[1])) {
    return Error(ErrorCode::kUnauthorized,
                 "a PLAIN token is an optional identity equal to the user, the user, and a password");
  }
  if (absl::EqualsIgnoreCase(parts[1], "$ConnectionString")) {
    BRAID_ASSIGN_OR_RETURN(const ConnectionString parsed, ParseConnectionString(parts[2]));
    return parsed.credentials;
  }
  if (absl::StartsWithIgnoreCase(parts[2], "Endpoint=")) {
    return Error(ErrorCode::kUnauthorized,
                 "with a connection string the user must be $ConnectionString; in a shell, put it in single quotes");
  }
  return Credentials{parts[1], parts[2]};
}

// A connection gets one guess at a secret.
absl::Status LogIn(Call& call, std::string_view token) {
  const Access& access = call.services.access;
  const absl::StatusOr<Credentials> credentials = access.has_keys() ? CredentialsInToken(token) : Credentials();
  BRAID_RETURN_IF_ERROR(credentials.status());
  BRAID_ASSIGN_OR_RETURN(call.client->principal, access.Authenticate(*credentials));
  call.client->sasl = SaslStage::kDone;
  return absl::OkStatus();
}

}  // namespace

absl::Status AnswerSaslHandshake(const CallPtr& call) {
  const std::string_view mechanism = call->in.String();
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  Code code = Code::kNone;
  if (call->client->sasl != SaslStage::kNone) {
    code = Code::kIllegalSaslState;
  } else if (mechanism == kMechanism) {
    call->client->sasl = call->version == 0 ? SaslStage::kBare : SaslStage::kFramed;
  } else {
    code = Code::kUnsupportedSaslMechanism;
    call->then_close = Error(ErrorCode::kUnsupported, "SASL mechanism {} is not offered; use PLAIN", Quote(mechanism));
  }
  call->out.Error(code).Count(1).String(kMechanism);
  call->Reply();
  return absl::OkStatus();
}

absl::Status AnswerSaslAuthenticate(const CallPtr& call) {
  const std::string_view token = call->in.Bytes();
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  Fault fault{Code::kIllegalSaslState, "SaslAuthenticate must follow SaslHandshake, once"};
  if (call->client->sasl == SaslStage::kFramed) {
    call->then_close = LogIn(*call, token);
    fault = call->then_close.ok() ? Fault() : Fault{Code::kSaslAuthenticationFailed, MessageOf(call->then_close)};
  }
  call->out.Error(fault.code).Message(fault).Bytes("");
  if (call->version >= 1) call->out.Int64(0);  // The session has no set lifetime.
  call->Reply();
  return absl::OkStatus();
}

absl::Status AnswerBareSaslToken(const CallPtr& call) {
  BRAID_RETURN_IF_ERROR(LogIn(*call, call->frame.view()));
  call->Reply();
  return absl::OkStatus();
}

}  // namespace braid::kafka
