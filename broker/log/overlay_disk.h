// A disk that only reads another, and keeps its own changes in memory. A start's recovery can run on it, to show what
// that would do.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/log/disk.h"

namespace braid {

// For one thread. It holds only the pages that a write made different.
class OverlayDisk final : public Disk {
 public:
  using Reader = std::function<absl::StatusOr<std::size_t>(std::uint64_t position, std::span<char> into)>;
  using OpenReader = std::function<absl::StatusOr<Reader>(const std::string& path)>;

  // How a file or a directory differs from the base's.
  struct Change {
    bool made = false;
    bool removed = false;
    std::uint64_t size = 0;
    std::optional<std::uint64_t> first_written;
    std::optional<std::uint64_t> truncated_at;
  };

  // It lists and measures `base`, and reads its files through `open`.
  OverlayDisk(Disk& base, OpenReader open) : base_(base), open_(std::move(open)) {}

  Change ChangeOf(const std::string& path) const;

  absl::StatusOr<std::shared_ptr<File>> Open(const std::string& path, IfMissing if_missing) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& directory) override;
  absl::Status MakeDirectory(const std::string& path) override;
  absl::Status Remove(const std::string& path) override;
  // No recovery renames a file.
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status SyncDirectory(const std::string& /*path*/) override { return absl::OkStatus(); }
  absl::StatusOr<Space> Measure() override { return base_.Measure(); }
  std::string Describe(const std::string& path) const override { return base_.Describe(path); }

 private:
  class OverlayFile;
  struct Node {
    Change change;
    std::uint64_t base_bytes = 0;                // How much of the base's file still shows.
    std::map<std::uint64_t, std::string> pages;  // By position.
  };
  using Folder = std::map<std::string, Node>;

  absl::StatusOr<Folder*> FolderAt(const std::string& directory);
  // One that is not there is made, or else is null.
  absl::StatusOr<Node*> NodeAt(const std::string& path, IfMissing if_missing);

  Disk& base_;
  const OpenReader open_;
  std::map<std::string, Folder> folders_;
};

// Opens the files of a disk of this machine with no right to write, which also works on a read-only mount.
OverlayDisk::OpenReader ReadOnlyFilesOf(const Disk& posix_disk);

}  // namespace braid
