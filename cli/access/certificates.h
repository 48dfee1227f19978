// X.509 certificates for a local authority and its servers, with P-256 keys.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "braid/types.h"

namespace braid::cli {

struct PemPair {
  std::string certificate;
  std::string key;
};

absl::StatusOr<PemPair> MakeAuthority(Duration life);
// `hosts` are names and IP addresses.
absl::StatusOr<PemPair> IssueCertificate(const PemPair& authority, std::span<const std::string> hosts, Duration life);

}  // namespace braid::cli
