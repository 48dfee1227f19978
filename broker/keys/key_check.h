// For the key store of a stopped broker.
#pragma once

#include <absl/status/status.h>

#include <filesystem>

#include "broker/keys/key_layout.h"

namespace braid {

// Reads all of it against its checksums, and writes nothing.
absl::Status VerifyKeyStore(const std::filesystem::path& directory);

// These two are durable when they return. The next start indexes the log again: one partition's, or all of it.
absl::Status ForgetPartitionKeys(const std::filesystem::path& directory, PartitionName name);
absl::Status ForgetAllKeys(const std::filesystem::path& directory);

}  // namespace braid
