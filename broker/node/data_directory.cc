#include "broker/node/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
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
  BRAID_ASSIGN_OR_RETURN(std::unique_ptr<DataDirectory> directory, OpenExisting(path));
  if (const absl::Status prepared = directory->Prepare(); !prepared.ok()) return Unusable(path, MessageOf(prepared));
  return directory;
}

absl::StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::OpenExisting(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path, error).lexically_normal();
  if (error) return Unusable(path, error.message());
  const int descriptor = open(full.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return Unusable(path, std::generic_category().message(errno));
  std::unique_ptr<DataDirectory> directory(new DataDirectory(full, descriptor));
  if (const absl::Status locked = directory->Lock(); !locked.ok()) return Unusable(path, MessageOf(locked));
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
  return Error(ErrorCode::kUnavailable, "it is in use by another broker, or by a check");
}

std::filesystem::path DataDirectory::format() const { return path_ / kFormatFileName; }

absl::StatusOr<bool> DataDirectory::CheckFormat() const {
  constexpr std::size_t kFormatBytesMax = 256;
  std::ifstream file(format());
  if (!file && errno == ENOENT) return false;
  std::string text(kFormatBytesMax, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    return Error(ErrorCode::kStorageFailed, "cannot read {}: {}", format().string(),
                 std::generic_category().message(errno));
  }
  text.resize(file.gcount());
  if (text.find_first_not_of('\0') == std::string::npos) return false;
  if (text == kFormatLine) return true;
  if (text == kUnfinishedBackupLine) {
    return Error(ErrorCode::kDamaged, "it is an unfinished backup, which may lack anything; use another, or take one");
  }
  return Error(ErrorCode::kUnsupported, "its braid-format file says {}, and this braid reads {}", Quote(text),
               Quote(kFormatLine));
}

absl::Status DataDirectory::Prepare() const {
  const std::unique_ptr<Disk> disk = OpenPosixDisk(path_);
  BRAID_ASSIGN_OR_RETURN(const bool written, CheckFormat());
  BRAID_ASSIGN_OR_RETURN(const auto file, disk->Open(kFormatFileName, Disk::IfMissing::kCreate));
  if (!written) {
    BRAID_RETURN_IF_ERROR(WriteBytes(*file, 0, kFormatLine));
    BRAID_RETURN_IF_ERROR(file->Sync());
  }
  BRAID_RETURN_IF_ERROR(disk->MakeDirectory(log().filename()));
  return disk->SyncDirectory("");
}

}  // namespace braid
