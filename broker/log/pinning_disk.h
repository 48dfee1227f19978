// A Disk on which a backup can still read files that the log has removed.
//
// Removing a pinned file moves it to a directory of its own, where it stays until it is released. So retention,
// compaction and the deletion of a hub neither wait for a backup nor know of it, and a pin costs no open file.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <mutex>

#include "broker/log/disk.h"

namespace braid {

class PinningDisk final : public Disk {
 public:
  // Whatever is in it goes at ReleaseAll(), so a backup may keep files of its own there.
  static constexpr const char* kDirectory = "backup";

  explicit PinningDisk(std::unique_ptr<Disk> disk) : disk_(std::move(disk)) {}

  // These are for one thread at a time.
  // Nothing is removed between the call of `choose` and the pinning of the paths that it gives. They need not exist.
  absl::Status Pin(absl::FunctionRef<std::vector<std::string>()> choose);
  absl::StatusOr<std::shared_ptr<File>> OpenPinned(const std::string& path);
  absl::Status Release(const std::string& path);
  // Also frees what was pinned at a crash.
  absl::Status ReleaseAll();

  absl::Status Remove(const std::string& path) override;

  absl::StatusOr<std::shared_ptr<File>> Open(const std::string& path, IfMissing if_missing) override {
    return disk_->Open(path, if_missing);
  }
  absl::StatusOr<std::vector<Entry>> List(const std::string& directory) override { return disk_->List(directory); }
  absl::Status MakeDirectory(const std::string& path) override { return disk_->MakeDirectory(path); }
  absl::Status Rename(const std::string& from, const std::string& to) override { return disk_->Rename(from, to); }
  absl::Status SyncDirectory(const std::string& path) override { return disk_->SyncDirectory(path); }
  absl::StatusOr<Space> Measure() override { return disk_->Measure(); }
  std::string Describe(const std::string& path) const override { return disk_->Describe(path); }

 private:
  const std::unique_ptr<Disk> disk_;

  std::mutex mutex_;
  // By path: nothing while the file is in place, and then how moving it went.
  absl::flat_hash_map<std::string, std::optional<absl::Status>> pins_;
};

}  // namespace braid
