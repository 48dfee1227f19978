#include "broker/keys/key_check.h"

#include <rocksdb/db.h>

#include "broker/keys/key_database.h"
#include "broker/log/disk.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

// Without one, RocksDB would make a file for its messages.
class NoLogFile final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// Without it, the store is made afresh.
constexpr const char* kKeyStoreRoot = "CURRENT";

bool HasKeyStore(const std::filesystem::path& directory) {
  std::error_code error;
  return std::filesystem::exists(directory / kKeyStoreRoot, error) || error;
}

}  // namespace

absl::Status VerifyKeyStore(const std::filesystem::path& directory) {
  if (!HasKeyStore(directory)) return Error(ErrorCode::kNotFound, "the key store is missing");
  rocksdb::Options options;
  options.info_log = std::make_shared<NoLogFile>();
  options.max_open_files = 64;
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options, directory, &opened);
  const std::unique_ptr<rocksdb::DB> database(opened);
  if (status.ok()) status = database->VerifyChecksum();
  if (status.ok()) return absl::OkStatus();
  return Error(ErrorCode::kDamaged, "the key store is damaged ({})", Printable(status.ToString()));
}

absl::Status ForgetPartitionKeys(const std::filesystem::path& directory, PartitionName name) {
  if (!HasKeyStore(directory)) return absl::OkStatus();
  const KeyOptions options{.directory = directory};
  KeyDatabase database(options, [](PartitionName) { return LogBounds(); });
  BRAID_RETURN_IF_ERROR(database.Reopen(absl::OkStatus));
  BRAID_ASSIGN_OR_RETURN(const KeyDatabase::Lease lease, database.Use());
  BRAID_RETURN_IF_ERROR(database.Erase(RangeWithPrefix(PartitionPrefix(name))));
  return database.Flush();
}

absl::Status ForgetAllKeys(const std::filesystem::path& directory) {
  if (!HasKeyStore(directory)) return absl::OkStatus();
  const std::unique_ptr<Disk> disk = OpenPosixDisk(directory);
  BRAID_RETURN_IF_ERROR(disk->Remove(kKeyStoreRoot));
  return disk->SyncDirectory("");
}

}  // namespace braid
