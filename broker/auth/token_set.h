// The credentials of a connection that can hold several at once, as AMQP's can. For one thread.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "braid/types.h"
#include "broker/auth/principal.h"

namespace braid {

class Access;

// A path is a hub's name, and perhaps more: "orders/Partitions/3". A token is good for the paths under its own.
class TokenSet {
 public:
  static constexpr std::size_t kTokensMax = 8192;

  explicit TokenSet(const Access& access) : access_(access) {}

  absl::Status SignIn(std::string_view key_name, std::string_view secret);
  // It replaces the one that was put for the same audience.
  absl::Status Put(std::string_view audience, std::string_view token);

  absl::StatusOr<std::shared_ptr<const Principal>> Authorize(Right right, std::string_view path) const;
  // Whether any credentials were ever accepted, or none are needed.
  bool was_let_in() const;
  std::optional<Timestamp> NextExpiry(Timestamp after) const;

 private:
  struct Held {
    std::shared_ptr<const Principal> principal;
    std::string path;
    Timestamp expires = Timestamp::max();
  };

  const Access& access_;
  std::map<std::string, Held> held_;
};

// One right on one path, for as long as any of the connection's credentials give it.
class Permit {
 public:
  // `principal` is what Authorize() gave.
  Permit(std::shared_ptr<const TokenSet> tokens, Right right, std::string path,
         std::shared_ptr<const Principal> principal)
      : tokens_(std::move(tokens)), right_(right), path_(std::move(path)), principal_(std::move(principal)) {}

  absl::Status Check();

 private:
  std::shared_ptr<const TokenSet> tokens_;
  Right right_;
  std::string path_;
  std::shared_ptr<const Principal> principal_;
};

}  // namespace braid
