// The files beside a catalog's database.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace braid {

std::filesystem::path WalOf(std::filesystem::path catalog);
// A whole catalog that is about to take the place of a damaged one.
std::filesystem::path SalvagedOf(std::filesystem::path catalog);
std::filesystem::path CommitCountOf(std::filesystem::path catalog);

// SQLite takes damage in its WAL for the end of it, and silently drops the commits from there on. This file shows that.
// It is written after each commit's sync and is never synced itself, so it may be behind, but is never ahead.
class CommitCount {
 public:
  explicit CommitCount(const std::filesystem::path& catalog) : path_(CommitCountOf(catalog)) {}
  CommitCount(const CommitCount&) = delete;
  CommitCount& operator=(const CommitCount&) = delete;
  ~CommitCount();

  // Nothing if the file is missing or damaged.
  std::optional<std::uint64_t> Read() const;
  // A failure only leaves it behind.
  void Write(std::uint64_t commits);

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

bool IsMissingOrEmpty(const std::filesystem::path& file);
// For a file or a directory.
absl::Status SyncCatalogPath(const std::filesystem::path& path);
// Puts a salvaged catalog in place, if there is one. After a crash it may be done again.
absl::Status InstallSalvagedCatalog(const std::filesystem::path& catalog);
absl::Status CatalogFileError(const std::filesystem::path& path, std::error_code error);

}  // namespace braid
