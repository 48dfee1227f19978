#include "broker/auth/key_ring.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid {
namespace {

std::string RingName(std::string_view name) { return absl::AsciiStrToLower(ToAbsl(name)); }

absl::Status NoCredentials() {
  return Error(ErrorCode::kUnauthorized, "this broker has access keys, and no credentials were given");
}

absl::Status WrongCredentials() {
  return Error(ErrorCode::kUnauthorized, "the credentials are not those of any access key");
}

class Anyone final : public Principal {
 public:
  explicit Anyone(std::shared_ptr<const std::atomic<bool>> open) : open_(std::move(open)) {}

  absl::Status Require(Right /*right*/, std::string_view /*hub*/) const override {
    if (*open_) return absl::OkStatus();
    return Error(ErrorCode::kUnauthorized, "this broker now has access keys; connect again with one");
  }

 private:
  std::shared_ptr<const std::atomic<bool>> open_;
};

class KeyHolder final : public Principal {
 public:
  KeyHolder(const AccessKey& key, std::string hub, std::optional<Timestamp> expires,
            std::shared_ptr<const std::atomic<bool>> in_force)
      : name_(key.name), rights_(key.rights), hub_(std::move(hub)), expires_(expires), in_force_(std::move(in_force)) {}

  absl::Status Require(Right right, std::string_view hub) const override {
    if (!*in_force_) return Error(ErrorCode::kUnauthorized, "this secret of key '{}' has been withdrawn", name_);
    if (expires_ && Now() >= *expires_) {
      return Error(ErrorCode::kUnauthorized, "the token expired at {}", FormatTime(*expires_));
    }
    if (right != Right::kKey && !hub_.empty() && !absl::EqualsIgnoreCase(hub_, ToAbsl(hub))) {
      return Error(ErrorCode::kForbidden, "{} '{}' is only for hub {}", expires_ ? "this token of key" : "key", name_,
                   Quote(hub_));
    }
    if (right == Right::kAccess && (expires_ || !hub_.empty())) {
      return Error(ErrorCode::kForbidden,
                   "access keys are handled only with a key for the whole broker, and not a token");
    }
    if (rights_.Include(right)) return absl::OkStatus();
    const char* wanted = right == Right::kSend ? "send" : (right == Right::kListen ? "listen" : "manage");
    return Error(ErrorCode::kForbidden, "key '{}' lacks the {} right", name_, wanted);
  }

 private:
  std::string name_;
  Rights rights_;
  std::string hub_;
  std::optional<Timestamp> expires_;
  std::shared_ptr<const std::atomic<bool>> in_force_;
};

// The narrower of the key's scope and the token's.
absl::StatusOr<std::string> HubOfToken(const AccessKey& key, const SasToken& token) {
  if (token.path.empty()) return key.hub;
  const std::string hub = token.path.substr(0, token.path.find('/'));
  if (key.hub.empty() || absl::EqualsIgnoreCase(key.hub, hub)) return hub.empty() ? token.path : hub;
  return Error(ErrorCode::kForbidden, "the token is for hub {}, but key '{}' is only for hub {}", Quote(hub), key.name,
               Quote(key.hub));
}

}  // namespace

std::size_t KeyRing::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

absl::StatusOr<std::shared_ptr<const Principal>> KeyRing::Authenticate(const Credentials& credentials) const {
  if (const std::lock_guard lock(mutex_); entries_.empty()) return std::make_shared<const Anyone>(open_);
  if (credentials.empty()) return NoCredentials();
  if (credentials.token.empty()) {
    BRAID_ASSIGN_OR_RETURN(const auto match, Match(credentials.key_name, [&](std::string_view secret) {
                             return SecretsAreEqual(credentials.secret, secret);
                           }));
    return std::make_shared<const KeyHolder>(match.first, match.first.hub, std::nullopt, match.second);
  }
  BRAID_ASSIGN_OR_RETURN(const SasToken token, ParseSasToken(credentials.token));
  auto principal = AuthenticateForHub(token);
  if (!principal.ok() || token.path.find('/') == std::string::npos) return principal;
  return Error(ErrorCode::kForbidden, "the token is for {}; make one for a hub, or for the whole broker",
               Quote(token.path));
}

absl::StatusOr<std::shared_ptr<const Principal>> KeyRing::AuthenticateForHub(const SasToken& token) const {
  BRAID_ASSIGN_OR_RETURN(const auto match,
                         Match(token.key_name, [&](std::string_view secret) { return token.IsSignedBy(secret); }));
  BRAID_ASSIGN_OR_RETURN(std::string hub, HubOfToken(match.first, token));
  auto holder = std::make_shared<const KeyHolder>(match.first, std::move(hub), token.expires, match.second);
  BRAID_RETURN_IF_ERROR(holder->Require(Right::kKey, ""));
  return holder;
}

// An unknown name has two empty secrets compared, so that it takes as long to refuse as a wrong secret.
absl::StatusOr<std::pair<AccessKey, KeyRing::InForce>> KeyRing::Match(
    std::string_view name, absl::FunctionRef<bool(std::string_view)> fits) const {
  const Entry entry = FindEntry(name).value_or(Entry());
  InForce in_force;
  if (fits(entry.key.secondary_secret)) in_force = entry.secondary;
  if (fits(entry.key.primary_secret)) in_force = entry.primary;
  if (!in_force) return WrongCredentials();
  return std::pair(entry.key, in_force);
}

std::vector<AccessKey> KeyRing::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<AccessKey> keys;
  keys.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) keys.push_back(entry.key);
  return keys;
}

std::optional<KeyRing::Entry> KeyRing::FindEntry(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(RingName(name));
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<AccessKey> KeyRing::Find(std::string_view name) const {
  const std::optional<Entry> entry = FindEntry(name);
  return entry ? std::optional(entry->key) : std::nullopt;
}

void KeyRing::Put(const AccessKey& key) {
  const std::lock_guard lock(mutex_);
  *open_ = false;
  Entry& entry = entries_[RingName(key.name)];
  Entry old = std::move(entry);
  const auto carry_over = [&](const std::string& secret) -> InForce {
    if (secret.empty()) return nullptr;
    if (old.primary && secret == old.key.primary_secret) return std::move(old.primary);
    if (old.secondary && secret == old.key.secondary_secret) return std::move(old.secondary);
    return std::make_shared<std::atomic<bool>>(true);
  };
  entry = {key, carry_over(key.primary_secret), carry_over(key.secondary_secret)};
  Withdraw(old);
}

void KeyRing::Remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto removed = entries_.extract(RingName(name));
  if (removed.empty()) return;
  Withdraw(removed.mapped());
  if (entries_.empty()) open_ = std::make_shared<std::atomic<bool>>(true);
}

void KeyRing::Withdraw(const Entry& entry) {
  for (const InForce& in_force : {entry.primary, entry.secondary}) {
    if (in_force) *in_force = false;
  }
}

}  // namespace braid
