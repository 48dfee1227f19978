#include "broker/log/pinning_disk.h"

#include <algorithm>

#include "protocol/error.h"

namespace braid {
namespace {

std::string PinnedPath(std::string path) {
  std::ranges::replace(path, '/', '-');
  return fmt::format("{}/{}", PinningDisk::kDirectory, path);
}

}  // namespace

absl::Status PinningDisk::Pin(absl::FunctionRef<std::vector<std::string>()> choose) {
  BRAID_RETURN_IF_ERROR(disk_->MakeDirectory(kDirectory));
  const std::lock_guard lock(mutex_);
  for (std::string& path : choose()) pins_.try_emplace(std::move(path));
  return absl::OkStatus();
}

absl::Status PinningDisk::Remove(const std::string& path) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto pin = pins_.find(path); pin != pins_.end() && !pin->second) {
      pin->second = disk_->Rename(path, PinnedPath(path));
    }
  }
  return disk_->Remove(path);  // If it could not be moved, as on a full disk, it is the backup that loses.
}

absl::StatusOr<std::shared_ptr<File>> PinningDisk::OpenPinned(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const std::optional<absl::Status>& moved = pins_.at(path);
  if (moved) BRAID_RETURN_IF_ERROR(*moved);
  return disk_->Open(moved ? PinnedPath(path) : path, IfMissing::kFail);
}

absl::Status PinningDisk::Release(const std::string& path) {
  std::unique_lock lock(mutex_);
  const auto pin = pins_.extract(path);
  lock.unlock();
  return pin && pin.mapped() ? disk_->Remove(PinnedPath(path)) : absl::OkStatus();
}

absl::Status PinningDisk::ReleaseAll() {
  {
    const std::lock_guard lock(mutex_);
    pins_.clear();
  }
  const absl::StatusOr<std::vector<Entry>> files = disk_->List(kDirectory);
  if (files.ok()) {
    for (const Entry& file : *files) BRAID_RETURN_IF_ERROR(disk_->Remove(PinnedPath(file.name)));
  }
  return disk_->Remove(kDirectory);  // It fails if the list did, unless that was for want of a directory.
}

}  // namespace braid
