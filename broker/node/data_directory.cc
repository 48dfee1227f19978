#include "broker/node/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "broker/log/log_context.h"
#include "protocol/backup_marker.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::string_view kFormatLine = "braid data format 1\n";

absl::Status Unusable(const std::filesystem::path& path, std::string_view cause) {
  return Error(ErrorCode::kStorageFailed, "cannot use {} as the data directory: {}", path.string(), cause);
}

// As mkdir -p, with each new name made durable.
absl::Status MakeDirectories(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return absl::OkStatus();
  BRAID_RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  const std::unique_ptr<Disk> parent = OpenPosixDisk(path.parent_path());
  BRAID_RETURN_IF_ERROR(parent->MakeDirectory(path.filename()));
  return parent->SyncDirectory("");
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::Open(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path, error).lexically_normal();
  if (error) return Unusable(path, error.message());
  if (const absl::Status made = MakeDirectories(full); !made.ok()) return Unusable(path, MessageOf(made));
  const int descriptor = open(full.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return Unusable(path, std::generic_category().message(errno));
  std::unique_ptr<DataDirectory> directory(new DataDirectory(full, descriptor));
  absl::Status status = directory->Lock();
  if (status.ok()) status = directory->Prepare();
  if (!status.ok()) return Unusable(path, MessageOf(status));
  return directory;
}

std::string DataDirectory::format_line() { return std::string(kFormatLine); }

DataDirectory::~DataDirectory() { close(descriptor_); }

// A broker that was just killed keeps its lock until its last sync returns, so this tries for a moment.
absl::Status DataDirectory::Lock() const {
  constexpr int kTries = 50;
  for (int tries = 0; tries < kTries; ++tries) {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
    if (errno != EWOULDBLOCK) return Error(ErrorCode::kStorageFailed, "{}", std::generic_category().message(errno));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return Error(ErrorCode::kUnavailable, "it is in use by another broker");
}

absl::Status DataDirectory::Prepare() const {
  const std::unique_ptr<Disk> disk = OpenPosixDisk(path_);
  BRAID_ASSIGN_OR_RETURN(const auto file, disk->Open(kFormatFileName, Disk::IfMissing::kCreate));
  BRAID_ASSIGN_OR_RETURN(const Buffer format, ReadWholeFile(*file));
  if (format.view().find_first_not_of('\0') == std::string_view::npos) {
    BRAID_RETURN_IF_ERROR(WriteBytes(*file, 0, kFormatLine));
    BRAID_RETURN_IF_ERROR(file->Sync());
  } else if (format.view() == kUnfinishedBackupLine) {
    return Error(ErrorCode::kDamaged, "it is an unfinished backup, which may lack anything; use another, or take one");
  } else if (format.view() != kFormatLine) {
    return Error(ErrorCode::kUnsupported, "its braid-format file says {}, and this braid reads {}",
                 Quote(format.view()), Quote(kFormatLine));
  }
  BRAID_RETURN_IF_ERROR(disk->MakeDirectory(log().filename()));
  return disk->SyncDirectory("");
}

}  // namespace braid
