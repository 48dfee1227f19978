#include "broker/auth/token_set.h"

#include <absl/strings/match.h>

#include "broker/auth/access.h"
#include "protocol/credentials/sas_token.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid {
namespace {

constexpr std::size_t kAudienceBytesMax = 4 * kKiB;

bool PathCovers(std::string_view own, std::string_view wanted) {
  return own.empty() || (absl::StartsWithIgnoreCase(ToAbsl(wanted), ToAbsl(own)) &&
                         (wanted.size() == own.size() || wanted[own.size()] == '/'));
}

}  // namespace

absl::Status TokenSet::SignIn(std::string_view key_name, std::string_view secret) {
  BRAID_ASSIGN_OR_RETURN(auto principal, access_.Authenticate({std::string(key_name), std::string(secret)}));
  held_["\n"] = {std::move(principal)};  // Under a name that no audience has.
  return absl::OkStatus();
}

absl::Status TokenSet::Put(std::string_view audience, std::string_view token) {
  if (!access_.has_keys()) return absl::OkStatus();
  BRAID_ASSIGN_OR_RETURN(const SasToken parsed, ParseSasToken(token));
  BRAID_ASSIGN_OR_RETURN(auto principal, access_.AuthenticateForHub(parsed));
  if (held_.size() == kTokensMax)
    std::erase_if(held_, [now = Now()](const auto& each) { return each.second.expires <= now; });
  if (audience.size() > kAudienceBytesMax || (held_.size() == kTokensMax && !held_.contains(std::string(audience)))) {
    return Error(ErrorCode::kInvalidArgument, "a connection may have tokens for {} audiences, each of up to {}",
                 kTokensMax, FormatSize(kAudienceBytesMax));
  }
  held_[std::string(audience)] = {std::move(principal), parsed.path, parsed.expires};
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Principal>> TokenSet::Authorize(Right right, std::string_view path) const {
  if (!access_.has_keys()) return access_.Authenticate({});
  absl::Status refusal = Error(ErrorCode::kUnauthorized, "no token has been given for {}", Quote(path));
  for (const auto& [audience, held] : held_) {
    if (!PathCovers(held.path, path)) continue;
    refusal = held.principal->Require(right, path.substr(0, path.find('/')));
    if (refusal.ok()) return held.principal;
  }
  return refusal;
}

bool TokenSet::was_let_in() const { return !held_.empty() || !access_.has_keys(); }

std::optional<Timestamp> TokenSet::NextExpiry(Timestamp after) const {
  Timestamp next = Timestamp::max();
  for (const auto& [audience, held] : held_) {
    if (held.expires > after) next = std::min(next, held.expires);
  }
  return next == Timestamp::max() ? std::nullopt : std::optional(next);
}

absl::Status Permit::Check() {
  if (principal_->Require(Right::kKey, "").ok()) return absl::OkStatus();
  BRAID_ASSIGN_OR_RETURN(principal_, tokens_->Authorize(right_, path_));
  return absl::OkStatus();
}

}  // namespace braid
