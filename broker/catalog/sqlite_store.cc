#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "broker/catalog/catalog_files.h"
#include "broker/catalog/entry_table.h"
#include "broker/catalog/meta_store.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/thread_name.h"
#include "protocol/units.h"

namespace braid {
namespace {

// Space held in a file of its own, and given up when something else has filled the disk, so that checkpoints and the
// deletions that would free space can still be recorded.
class Ballast {
 public:
  explicit Ballast(std::filesystem::path path) : path_(std::move(path)) {}

  // Does nothing unless the disk has plenty of room.
  void Restore() {
    std::error_code error;
    if (held_ || std::filesystem::space(path_.parent_path(), error).available < 4 * kBytes) return;
    const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
    if (descriptor < 0) return;
    held_ = posix_fallocate(descriptor, 0, kBytes) == 0;
    close(descriptor);
  }

  bool Drop() {
    held_ = false;
    return unlink(path_.c_str()) == 0;
  }

 private:
  static constexpr std::uint64_t kBytes = kMiB;

  std::filesystem::path path_;
  bool held_ = false;
};

// Damage in the WAL takes every later commit with it. A checkpoint can be made again, but a hub or the withdrawal of a
// key cannot, so these go on to the file itself, where there are two copies.
bool MustLeaveTheWal(const MetaTransaction& transaction) {
  const auto precious = [](const std::string& key) { return key.starts_with("hub/") || key.starts_with("access/"); };
  return std::ranges::any_of(transaction.erase_prefixes, precious) ||
         std::ranges::any_of(transaction.put, precious, &MetaEntry::key);
}

class SqliteStore final : public MetaStore {
 public:
  explicit SqliteStore(const std::filesystem::path& file)
      : file_(file),
        database_(file),
        commit_count_(file),
        ballast_(std::filesystem::absolute(file).replace_extension("reserve")) {}

  ~SqliteStore() override {
    {
      const std::lock_guard lock(queue_mutex_);
      stopping_ = true;
    }
    queued_.notify_one();
  }

  absl::Status Open() {
    BRAID_RETURN_IF_ERROR(InstallSalvagedCatalog(file_));
    BRAID_RETURN_IF_ERROR(NameDamage(OpenAndVerify()));
    ballast_.Restore();
    writer_ = std::jthread([this] { WriteLoop(); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<MetaEntry>> Range(const std::string& prefix) override {
    const std::lock_guard lock(database_mutex_);
    absl::StatusOr<std::vector<MetaEntry>> entries = EntryTable(database_, kEntryTables[0]).Range(prefix);
    BRAID_RETURN_IF_ERROR(NameDamage(entries.status()));
    return entries;
  }

  void Commit(MetaTransaction transaction, Callback<absl::Status> done) override {
    {
      const std::lock_guard lock(queue_mutex_);
      queue_.push_back({std::move(transaction), std::move(done)});
    }
    queued_.notify_one();
  }

  absl::Status health() const override {
    const std::lock_guard lock(queue_mutex_);
    return health_;
  }

 private:
  struct Waiting {
    MetaTransaction transaction;
    Callback<absl::Status> done;
    absl::Status conflict;
  };

  absl::Status NameDamage(const absl::Status& status) const {
    if (CodeOf(status) != ErrorCode::kDamaged) return status;
    return Error(ErrorCode::kDamaged, "the catalog {} is damaged: {}; `braid check` says what can be salvaged",
                 file_.string(), MessageOf(status));
  }

  // Nothing is written until all of it has been read, so a damaged catalog is refused as it is.
  absl::Status OpenAndVerify() {
    const std::uint64_t counted = commit_count_.Read().value_or(0);
    if (counted > 0 && IsMissingOrEmpty(file_)) return Error(ErrorCode::kDamaged, "it is missing or empty");
    BRAID_RETURN_IF_ERROR(database_.Open());
    BRAID_ASSIGN_OR_RETURN(const std::optional<std::uint64_t> commits, VerifyEntryTables(database_));
    if (commits.value_or(0) < counted) {
      return Error(ErrorCode::kDamaged, "it has only {} of its {} commits", commits.value_or(0), counted);
    }
    for (const char* sql : {"PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA wal_autocheckpoint = 128",
                            "BEGIN IMMEDIATE", "ROLLBACK"}) {
      BRAID_RETURN_IF_ERROR(database_.Run(sql));
    }
    database_.Trust();
    return commits ? absl::OkStatus() : CreateEntryTables(database_, {});
  }

  void WriteLoop() {
    NameThisThread("braid-catalog");
    for (;;) {
      std::unique_lock lock(queue_mutex_);
      queued_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
      if (queue_.empty()) return;
      std::vector<Waiting> group = std::exchange(queue_, {});
      lock.unlock();

      absl::Status written = WriteGroup(group);
      const bool urgent = std::ranges::any_of(group, [](const Waiting& each) { return !each.transaction.can_wait; });
      if (CodeOf(written) == ErrorCode::kDiskFull && urgent && ballast_.Drop()) written = WriteGroup(group);
      lock.lock();
      health_ = CodeOf(written) == ErrorCode::kDiskFull ? absl::OkStatus() : written;
      lock.unlock();
      for (Waiting& waiting : group) waiting.done(written.ok() ? waiting.conflict : written);
      ballast_.Restore();
    }
  }

  absl::Status WriteGroup(std::vector<Waiting>& group) {
    const std::lock_guard lock(database_mutex_);
    const absl::StatusOr<std::uint64_t> commits = Transact(group);
    if (!commits.ok()) {
      database_.Run("ROLLBACK").IgnoreError();  // SQLite may have done it already.
      return NameDamage(commits.status());
    }
    commit_count_.Write(*commits);
    if (std::ranges::any_of(group, MustLeaveTheWal, &Waiting::transaction)) {
      database_.Run("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();  // They are durable either way.
    }
    return absl::OkStatus();
  }

  // Returns the count of commits.
  absl::StatusOr<std::uint64_t> Transact(std::vector<Waiting>& group) {
    EntryTable entries(database_, kEntryTables[0]);
    EntryTable copies(database_, kEntryTables[1]);
    BRAID_RETURN_IF_ERROR(database_.Run("BEGIN"));
    for (Waiting& waiting : group) {
      waiting.conflict = Judge(entries, waiting.transaction);
      if (CodeOf(waiting.conflict) == ErrorCode::kConflict) continue;
      BRAID_RETURN_IF_ERROR(waiting.conflict);
      BRAID_RETURN_IF_ERROR(Apply(entries, waiting.transaction));
      BRAID_RETURN_IF_ERROR(Apply(copies, waiting.transaction));
    }
    BRAID_RETURN_IF_ERROR(copies.Total(group.size()).status());
    BRAID_ASSIGN_OR_RETURN(const std::uint64_t commits, entries.Total(group.size()));
    BRAID_RETURN_IF_ERROR(database_.Run("COMMIT"));
    return commits;
  }

  static absl::Status Judge(EntryTable& table, const MetaTransaction& transaction) {
    for (const auto& [key, expected] : transaction.expect) {
      BRAID_ASSIGN_OR_RETURN(const std::optional<std::string> value, table.Get(key));
      if (value != expected) return Error(ErrorCode::kConflict, "catalog entry {} was changed meanwhile", Quote(key));
    }
    for (const std::string& key : transaction.expect_present) {
      BRAID_ASSIGN_OR_RETURN(const std::optional<std::string> value, table.Get(key));
      if (!value) return Error(ErrorCode::kConflict, "catalog entry {} was removed meanwhile", Quote(key));
    }
    return absl::OkStatus();
  }

  static absl::Status Apply(EntryTable& table, const MetaTransaction& transaction) {
    for (const std::string& prefix : transaction.erase_prefixes) BRAID_RETURN_IF_ERROR(table.Erase(prefix));
    for (const auto& [key, value] : transaction.put) BRAID_RETURN_IF_ERROR(table.Put(key, value));
    return absl::OkStatus();
  }

  const std::filesystem::path file_;
  std::mutex database_mutex_;
  SqliteDatabase database_;
  CommitCount commit_count_;
  Ballast ballast_;

  mutable std::mutex queue_mutex_;
  absl::Status health_;
  std::condition_variable queued_;
  std::vector<Waiting> queue_;
  bool stopping_ = false;
  std::jthread writer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetaStore>> OpenSqliteStore(const std::filesystem::path& file) {
  auto store = std::make_unique<SqliteStore>(file);
  BRAID_RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace braid
