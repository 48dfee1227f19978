// A disk in memory that loses everything that broker/log/disk.h allows it to lose.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "broker/log/disk.h"
#include "protocol/error.h"

namespace braid::testing {

class FakeDisk final : public Disk {
 public:
  // What becomes of the bytes and names that were not synced.
  enum class Loss : std::uint8_t {
    kNone,  // Only the process died: they are still there, and still not synced.
    kAll,
    kTorn,  // Each sector, size and name has any of its versions.
  };

  explicit FakeDisk(std::uint32_t seed) : random_(seed) {}

  // Every change and every sync is a step. From the given step on, nothing works until Reboot().
  void CutPowerAfter(int steps) { cut_at_ = steps_ + steps; }
  // One step fails: a write after doing half of its work, and a sync after forgetting what it had to do, as Linux does.
  void FailAfter(int steps, ErrorCode code) { failure_ = {steps_ + steps, code}; }
  void Reboot(Loss loss);
  int steps() const { return steps_; }
  bool dead() const { return steps_ > cut_at_; }

  // The synced and current bytes of a file, for tests that damage it.
  std::string Contents(const std::string& path) const;
  void Overwrite(const std::string& path, const std::string& bytes);
  std::vector<std::string> Paths(std::string_view suffix) const;

  std::uint64_t capacity = 1ULL << 40;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  bool cached = true;
  // Syncs of the paths that it accepts do nothing. A directory's path ends in "/".
  std::function<bool(const std::string&)> skip_sync = [](const std::string&) { return false; };
  // These run with no lock held, so they may wait, or use the disk.
  std::function<void(const std::string&)> before_open = [](const std::string&) {};
  std::function<void(const std::string&)> before_sync = [](const std::string&) {};

  absl::StatusOr<std::shared_ptr<File>> Open(const std::string& path, IfMissing if_missing) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& directory) override;
  absl::Status MakeDirectory(const std::string& path) override;
  absl::Status Remove(const std::string& path) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status SyncDirectory(const std::string& path) override;
  absl::StatusOr<Space> Measure() override;
  std::string Describe(const std::string& path) const override { return "fake/" + path; }

 private:
  class FakeFile;
  struct Inode {
    std::string bytes;
    std::string synced;
    std::map<std::size_t, std::vector<std::string>> sector_versions;  // Since the last sync.
    std::vector<std::size_t> size_versions;
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;

  absl::Status Step();
  void Tear(Inode& inode);

  std::mutex mutex_;
  std::mt19937 random_;
  Names names_;
  Names synced_names_;
  int steps_ = 0;
  int cut_at_ = INT32_MAX;
  std::optional<std::pair<int, ErrorCode>> failure_;
};

}  // namespace braid::testing
