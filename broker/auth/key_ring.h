// The keys in force, and the check of credentials against them.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "broker/auth/access_key.h"
#include "protocol/credentials/credentials.h"
#include "protocol/credentials/sas_token.h"

namespace braid {

// Safe to call from any thread. A principal that it gave out loses its rights as soon as its secret is gone.
class KeyRing {
 public:
  std::size_t size() const;
  // While it is, any credentials are accepted.
  bool empty() const { return size() == 0; }
  // kUnauthorized, in the same words whether the name or the secret is wrong.
  absl::StatusOr<std::shared_ptr<const Principal>> Authenticate(const Credentials& credentials) const;
  // For the whole of the hub that the token's path starts with. The caller holds it to the rest of that path.
  absl::StatusOr<std::shared_ptr<const Principal>> AuthenticateForHub(const SasToken& token) const;

  // In order of name, ignoring case.
  std::vector<AccessKey> List() const;
  std::optional<AccessKey> Find(std::string_view name) const;

  // Replaces the key of that name, if there is one.
  void Put(const AccessKey& key);
  void Remove(std::string_view name);

 private:
  // Shared with the principals that rest on one secret, or on there being no keys.
  using InForce = std::shared_ptr<std::atomic<bool>>;

  struct Entry {
    AccessKey key;
    InForce primary;
    InForce secondary;  // Null without that secret.
  };

  std::optional<Entry> FindEntry(std::string_view name) const;
  // The key of that name, and whichever of its secrets `fits`.
  absl::StatusOr<std::pair<AccessKey, InForce>> Match(std::string_view name,
                                                      absl::FunctionRef<bool(std::string_view)> fits) const;
  static void Withdraw(const Entry& entry);

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // By lower-case name.
  InForce open_ = std::make_shared<std::atomic<bool>>(true);
};

}  // namespace braid
