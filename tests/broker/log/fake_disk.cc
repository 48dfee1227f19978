#include "tests/broker/log/fake_disk.h"

#include <algorithm>

namespace braid::testing {
namespace {

constexpr std::size_t kSectorBytes = 512;

std::string ParentOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

}  // namespace

class FakeDisk::FakeFile final : public File {
 public:
  FakeFile(FakeDisk& disk, std::string path, std::shared_ptr<Inode> inode)
      : disk_(disk), path_(std::move(path)), inode_(std::move(inode)) {}

  absl::StatusOr<std::size_t> Read(std::uint64_t position, std::span<char> into) override {
    const std::lock_guard lock(disk_.mutex_);
    const std::size_t size = inode_->bytes.copy(into.data(), into.size(), std::min(position, inode_->bytes.size()));
    disk_.bytes_read += size;
    return size;
  }

  bool ReadIfCached(std::uint64_t position, std::span<char> into) override {
    return disk_.cached && *Read(position, into) == into.size();
  }

  absl::Status Write(std::uint64_t position, std::span<const std::string_view> pieces) override {
    const std::lock_guard lock(disk_.mutex_);
    absl::Status status = disk_.Step();
    if (disk_.dead()) return status;
    std::string data;
    for (const std::string_view piece : pieces) data += piece;
    if (!status.ok()) data.resize(data.size() / 2 / kSectorBytes * kSectorBytes);
    if (data.empty()) return status;
    disk_.bytes_written += data.size();
    inode_->bytes.resize(std::max(inode_->bytes.size(), position + data.size()));
    inode_->bytes.replace(position, data.size(), data);
    for (std::size_t at = position / kSectorBytes * kSectorBytes; at < position + data.size(); at += kSectorBytes) {
      inode_->sector_versions[at].push_back(inode_->bytes.substr(at, kSectorBytes));
    }
    inode_->size_versions.push_back(inode_->bytes.size());
    return status;
  }

  void StartSync(std::uint64_t /*position*/, std::uint64_t /*size*/) override {}

  absl::Status Sync() override {
    disk_.before_sync(path_);
    const std::lock_guard lock(disk_.mutex_);
    absl::Status status = disk_.Step();
    if (disk_.dead() || disk_.skip_sync(path_)) return status;
    if (status.ok()) {
      inode_->synced.resize(inode_->bytes.size());
      for (const auto& [at, versions] : inode_->sector_versions) {
        if (at < inode_->bytes.size()) inode_->bytes.copy(inode_->synced.data() + at, kSectorBytes, at);
      }
    }
    inode_->sector_versions.clear();
    inode_->size_versions.clear();
    return status;
  }

  absl::Status Truncate(std::uint64_t size) override {
    const std::lock_guard lock(disk_.mutex_);
    BRAID_RETURN_IF_ERROR(disk_.Step());
    inode_->bytes.resize(size);
    inode_->size_versions.push_back(size);
    return absl::OkStatus();
  }

  absl::StatusOr<std::uint64_t> Size() override {
    const std::lock_guard lock(disk_.mutex_);
    return inode_->bytes.size();
  }

 private:
  FakeDisk& disk_;
  std::string path_;
  std::shared_ptr<Inode> inode_;
};

absl::Status FakeDisk::Step() {
  const int step = steps_++;
  if (dead()) return Error(ErrorCode::kStorageFailed, "the power is off");
  if (failure_ && failure_->first == step) return Error(failure_->second, "step {} failed", step);
  return absl::OkStatus();
}

void FakeDisk::Tear(Inode& inode) {
  const std::size_t synced_size = inode.synced.size();
  for (const auto& [at, versions] : inode.sector_versions) {
    const std::size_t pick = random_() % (versions.size() + 1);
    if (pick == versions.size()) continue;
    inode.synced.resize(std::max(inode.synced.size(), at + versions[pick].size()));
    inode.synced.replace(at, versions[pick].size(), versions[pick]);
  }
  inode.size_versions.push_back(synced_size);
  inode.synced.resize(inode.size_versions[random_() % inode.size_versions.size()]);
}

void FakeDisk::Reboot(Loss loss) {
  cut_at_ = INT32_MAX;
  failure_.reset();
  if (loss == Loss::kNone) return;
  if (loss == Loss::kTorn) {
    std::erase_if(synced_names_, [&](const auto& name) { return !names_.contains(name.first) && random_() % 2 == 0; });
    for (const auto& [path, inode] : names_) {
      if (random_() % 2 == 0) synced_names_[path] = inode;
    }
  }
  std::erase_if(synced_names_, [&](const auto& name) {
    return !ParentOf(name.first).empty() && !synced_names_.contains(ParentOf(name.first));
  });
  names_ = synced_names_;
  for (const auto& [path, inode] : names_) {
    if (loss == Loss::kTorn) Tear(*inode);
    *inode = {.bytes = inode->synced, .synced = inode->synced};
  }
}

std::string FakeDisk::Contents(const std::string& path) const { return names_.at(path)->bytes; }

void FakeDisk::Overwrite(const std::string& path, const std::string& bytes) {
  *names_.at(path) = {.bytes = bytes, .synced = bytes};
}

std::vector<std::string> FakeDisk::Paths(std::string_view suffix) const {
  std::vector<std::string> paths;
  for (const auto& [path, inode] : names_) {
    if (path.ends_with(suffix)) paths.push_back(path);
  }
  return paths;
}

absl::StatusOr<std::shared_ptr<File>> FakeDisk::Open(const std::string& path, IfMissing if_missing) {
  before_open(path);
  const std::lock_guard lock(mutex_);
  if (!names_.contains(path)) {
    if (if_missing == IfMissing::kFail || (!ParentOf(path).empty() && !names_.contains(ParentOf(path)))) {
      return Error(ErrorCode::kStorageFailed, "{} is missing", Describe(path));
    }
    BRAID_RETURN_IF_ERROR(Step());
    names_[path] = std::make_shared<Inode>();
  }
  return std::make_shared<FakeFile>(*this, path, names_[path]);
}

absl::StatusOr<std::vector<Disk::Entry>> FakeDisk::List(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> entries;
  for (const auto& [path, inode] : names_) {
    if (ParentOf(path) == directory) entries.push_back({path.substr(path.rfind('/') + 1), inode->bytes.size()});
  }
  return entries;
}

absl::Status FakeDisk::MakeDirectory(const std::string& path) { return Open(path, IfMissing::kCreate).status(); }

absl::Status FakeDisk::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  BRAID_RETURN_IF_ERROR(Step());
  names_.erase(path);
  return absl::OkStatus();
}

absl::Status FakeDisk::Rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  BRAID_CHECK(dead() || (names_.contains(from) && !names_.contains(to)));
  absl::Status status = Step();
  if (dead() || (!status.ok() && random_() % 2 == 0)) return status;  // One that fails may have happened.
  names_[to] = names_.extract(from).mapped();
  return status;
}

absl::Status FakeDisk::SyncDirectory(const std::string& path) {
  before_sync(path + "/");
  const std::lock_guard lock(mutex_);
  BRAID_RETURN_IF_ERROR(Step());
  if (skip_sync(path + "/")) return absl::OkStatus();
  std::erase_if(synced_names_, [&](const auto& name) { return ParentOf(name.first) == path; });
  for (const auto& [name, inode] : names_) {
    if (ParentOf(name) == path) synced_names_[name] = inode;
  }
  return absl::OkStatus();
}

absl::StatusOr<Disk::Space> FakeDisk::Measure() {
  const std::lock_guard lock(mutex_);
  std::uint64_t used = 0;
  for (const auto& [path, inode] : names_) used += inode->bytes.size();
  return Space{.free = capacity - std::min(capacity, used), .total = capacity};
}

}  // namespace braid::testing
