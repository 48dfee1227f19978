#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <initializer_list>
#include <mutex>
#include <thread>
#include <utility>

#include "broker/catalog/meta_store.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/thread_name.h"
#include "protocol/units.h"

namespace braid {
namespace {

constexpr std::string_view kSchemaVersion = "1";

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

// One connection, for one thread at a time.
class Database {
 public:
  using Row = std::vector<std::string>;

  explicit Database(std::filesystem::path path) : path_(std::move(path)) {}
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
  }

  absl::Status Open() { return sqlite3_open(path_.c_str(), &connection_) == SQLITE_OK ? absl::OkStatus() : Failure(); }

  // `sql` must be a literal: its prepared form is kept.
  absl::StatusOr<std::vector<Row>> Query(const char* sql, std::initializer_list<std::string_view> blobs = {}) {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr && sqlite3_prepare_v2(connection_, sql, -1, &statement, nullptr) != SQLITE_OK) {
      return Failure();
    }
    for (int parameter = 1; const std::string_view blob : blobs) {
      sqlite3_bind_blob64(statement, parameter++, blob.empty() ? "" : blob.data(), blob.size(), nullptr);
    }
    std::vector<Row> rows;
    int result = 0;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
        row.emplace_back(bytes, bytes + sqlite3_column_bytes(statement, column));
      }
    }
    const absl::Status status = result == SQLITE_DONE ? absl::OkStatus() : Failure();
    sqlite3_reset(statement);
    BRAID_RETURN_IF_ERROR(status);
    return rows;
  }

  absl::Status Run(const char* sql, std::initializer_list<std::string_view> blobs = {}) {
    return Query(sql, blobs).status();
  }

 private:
  absl::Status Failure() const {
    const int result = sqlite3_errcode(connection_);
    ErrorCode code = ErrorCode::kStorageFailed;
    if (result == SQLITE_FULL) code = ErrorCode::kDiskFull;
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) code = ErrorCode::kDamaged;
    return Error(code, "cannot use the catalog {}: {}", path_.string(), sqlite3_errmsg(connection_));
  }

  std::filesystem::path path_;
  sqlite3* connection_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

// Sorts after every key that starts with `prefix`, since keys are UTF-8.
std::string PrefixEnd(const std::string& prefix) { return prefix + '\xff'; }

class SqliteStore final : public MetaStore {
 public:
  explicit SqliteStore(const std::filesystem::path& file)
      : file_(file), database_(file), ballast_(std::filesystem::absolute(file).replace_extension("reserve")) {}

  ~SqliteStore() override {
    {
      const std::lock_guard lock(queue_mutex_);
      stopping_ = true;
    }
    queued_.notify_one();
  }

  absl::Status Open() {
    BRAID_RETURN_IF_ERROR(database_.Open());
    chmod(file_.c_str(), S_IRUSR | S_IWUSR);  // It holds secrets. SQLite gives its WAL the same mode.
    // Exclusive, so that there is no shared-memory file to map on a full disk.
    BRAID_RETURN_IF_ERROR(database_.Run("PRAGMA locking_mode = EXCLUSIVE"));
    BRAID_ASSIGN_OR_RETURN(const auto version, database_.Query("PRAGMA user_version"));
    if (version[0][0] != "0" && version[0][0] != kSchemaVersion) {
      return Error(ErrorCode::kUnsupported, "{} has format {}, and this braid reads format {}", file_.string(),
                   version[0][0], kSchemaVersion);
    }
    for (const char* sql :
         {"PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA wal_autocheckpoint = 128"}) {
      BRAID_RETURN_IF_ERROR(database_.Run(sql));
    }
    if (version[0][0] == "0") {
      for (const char* sql : {"BEGIN", "CREATE TABLE entries (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
                              "PRAGMA user_version = 1", "COMMIT"}) {
        BRAID_RETURN_IF_ERROR(database_.Run(sql));
      }
    }
    ballast_.Restore();
    writer_ = std::jthread([this] { WriteLoop(); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<MetaEntry>> Range(const std::string& prefix) override {
    const std::lock_guard lock(database_mutex_);
    BRAID_ASSIGN_OR_RETURN(auto rows, database_.Query("SELECT key, value FROM entries WHERE key >= ? AND key < ? "
                                                      "ORDER BY key",
                                                      {prefix, PrefixEnd(prefix)}));
    std::vector<MetaEntry> entries;
    entries.reserve(rows.size());
    for (Database::Row& row : rows) entries.push_back({std::move(row[0]), std::move(row[1])});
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
    absl::Status status = database_.Run("BEGIN");
    for (auto waiting = group.begin(); waiting != group.end() && status.ok(); ++waiting) status = Apply(*waiting);
    if (status.ok()) status = database_.Run("COMMIT");
    if (!status.ok()) database_.Run("ROLLBACK").IgnoreError();  // SQLite may have done it already.
    return status;
  }

  absl::Status Apply(Waiting& waiting) {
    waiting.conflict = absl::OkStatus();
    for (const auto& [key, value] : waiting.transaction.expect) {
      BRAID_ASSIGN_OR_RETURN(const auto rows, database_.Query("SELECT value FROM entries WHERE key = ?", {key}));
      if (rows.empty() ? !value : value == rows[0][0]) continue;
      waiting.conflict = Error(ErrorCode::kConflict, "catalog entry {} was changed meanwhile", Quote(key));
      return absl::OkStatus();
    }
    for (const std::string& key : waiting.transaction.expect_present) {
      BRAID_ASSIGN_OR_RETURN(const auto rows, database_.Query("SELECT 1 FROM entries WHERE key = ?", {key}));
      if (!rows.empty()) continue;
      waiting.conflict = Error(ErrorCode::kConflict, "catalog entry {} was removed meanwhile", Quote(key));
      return absl::OkStatus();
    }
    for (const std::string& prefix : waiting.transaction.erase_prefixes) {
      BRAID_RETURN_IF_ERROR(
          database_.Run("DELETE FROM entries WHERE key >= ? AND key < ?", {prefix, PrefixEnd(prefix)}));
    }
    for (const auto& [key, value] : waiting.transaction.put) {
      BRAID_RETURN_IF_ERROR(database_.Run("INSERT OR REPLACE INTO entries VALUES (?, ?)", {key, value}));
    }
    return absl::OkStatus();
  }

  const std::filesystem::path file_;
  std::mutex database_mutex_;
  Database database_;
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
