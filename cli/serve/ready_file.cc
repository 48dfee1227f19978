#include "cli/serve/ready_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "cli/shell/output.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::cli {

absl::Status ReadyFile::RemoveIfStale() {
  struct stat found{};
  if (::lstat(path_.c_str(), &found) != 0) return errno == ENOENT ? absl::OkStatus() : Failure("use");
  if (!S_ISREG(found.st_mode)) {
    return Error(ErrorCode::kInvalidArgument, "the ready file {} exists and is not a plain file", Quote(path_));
  }
  const int descriptor = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  const bool in_use = descriptor >= 0 && ::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (descriptor >= 0) ::close(descriptor);
  if (!in_use && ::unlink(path_.c_str()) != 0 && errno != ENOENT) return Failure("remove");
  return absl::OkStatus();
}

absl::Status ReadyFile::Publish(std::string_view text, bool secret, const std::function<absl::Status()>& announce) {
  const std::string draft = fmt::format("{}.{}.tmp", path_, ::getpid());
  ::unlink(draft.c_str());
  descriptor_ = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, secret ? 0600 : 0644);
  if (descriptor_ < 0) return Failure("write");
  ::flock(descriptor_, LOCK_EX | LOCK_NB);
  errno = WriteFully(descriptor_, text);
  absl::Status status = errno == 0 ? announce() : Failure("write");
  if (status.ok() && std::rename(draft.c_str(), path_.c_str()) != 0) status = Failure("write");
  if (!status.ok()) ::unlink(draft.c_str());
  return status;
}

void ReadyFile::Withdraw() {
  if (descriptor_ < 0) return;
  struct stat ours{};
  struct stat found{};
  if (::fstat(descriptor_, &ours) == 0 && ::lstat(path_.c_str(), &found) == 0 && ours.st_dev == found.st_dev &&
      ours.st_ino == found.st_ino) {
    ::unlink(path_.c_str());
  }
  ::close(std::exchange(descriptor_, -1));
}

absl::Status ReadyFile::Failure(std::string_view action) const {
  const std::string cause = SystemMessage(errno);
  return Error(ErrorCode::kInvalidArgument, "cannot {} the ready file {}: {}", action, Quote(path_), cause);
}

}  // namespace braid::cli
