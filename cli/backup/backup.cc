#include <future>

#include "cli/backup/backup_directory.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/shell/output.h"
#include "cli/shell/progress_bar.h"
#include "cli/shell/stop_signal.h"
#include "protocol/client/client.h"
#include "protocol/client/replies.h"
#include "protocol/text.h"
#include "protocol/units.h"
#include "protocol/wire/crc32c.h"

namespace braid::cli {
namespace {

constexpr std::uint64_t kDamagedFilesNamedMax = 100;
constexpr Duration kBackupStopCheckInterval{100};

struct BackupStart {
  std::string id;
  std::string format;
  std::string time;
  std::uint64_t hubs = 0;
  std::uint64_t partitions = 0;
  std::uint64_t events = 0;
  std::uint64_t bytes = 0;
};

absl::StatusOr<BackupStart> ReadBackupStart(JsonFields fields) {
  return BackupStart{fields.String("backup"),
                     fields.String("format"),
                     fields.String("time"),
                     fields.Integer<std::uint64_t>("hubs"),
                     fields.Integer<std::uint64_t>("partitions"),
                     fields.Integer<std::uint64_t>("events"),
                     fields.Integer<std::uint64_t>("bytes")};
}

absl::Status CheckBackupReply(const JsonFields& fields) {
  return WithContext(fields.status(), "the broker's reply cannot be read");
}

// Writes each part while the broker reads the next.
class BackupTransfer {
 public:
  BackupTransfer(sdk::Client& client, const BackupStart& start, BackupDirectory& directory)
      : client_(client), start_(start), directory_(directory) {}

  absl::Status Run() {
    ProgressBar progress("Copying", true, "byte");
    Pending pending = AskFor(0);
    for (std::uint64_t number = 1;; ++number) {
      BRAID_ASSIGN_OR_RETURN(const json::object part, Await(pending));
      JsonFields fields(part);
      const bool last = fields.Boolean("last");
      if (!last) pending = AskFor(number);
      for (const JsonFields& piece : fields.Objects("pieces")) BRAID_RETURN_IF_ERROR(Store(piece));
      for (const JsonFields& damage : fields.Objects("damage")) Report(damage);
      BRAID_RETURN_IF_ERROR(CheckBackupReply(fields));
      if (last) return directory_.Finish(start_.format);
      progress.Update(directory_.bytes(), static_cast<double>(directory_.bytes()) / static_cast<double>(start_.bytes));
    }
  }

  std::uint64_t damaged_files() const { return damaged_files_; }

 private:
  using Reply = absl::StatusOr<json::object>;
  using Pending = std::future<Reply>;

  Pending AskFor(std::uint64_t number) {
    std::promise<Reply> promise;
    Pending pending = promise.get_future();
    json::object arguments{{"backup", start_.id}, {"part", number}};
    client_.loop().Post([&client = client_, arguments = std::move(arguments), promise = std::move(promise)]() mutable {
      client.connection().Call(
          "backup.read", std::move(arguments), {},
          [promise = std::move(promise)](Reply reply) mutable { promise.set_value(std::move(reply)); });
    });
    return pending;
  }

  static Reply Await(Pending& pending) {
    while (!StopRequested()) {
      if (pending.wait_for(kBackupStopCheckInterval) == std::future_status::ready) return pending.get();
    }
    return Interrupted();
  }

  absl::Status Store(JsonFields piece) {
    const std::string path = piece.String("path");
    const auto offset = piece.Integer<std::uint64_t>("offset");
    const auto checksum = piece.Integer<std::uint32_t>("crc32c");
    const std::string bytes = piece.Bytes("data");
    BRAID_RETURN_IF_ERROR(CheckBackupReply(piece));
    if (Crc32c(bytes) != checksum) {
      return Error(ErrorCode::kDamaged, "{} was changed on its way from the broker, after byte {}", Quote(path),
                   offset);
    }
    return directory_.Write(path, offset, bytes);
  }

  void Report(JsonFields damage) {
    if (++damaged_files_ > kDamagedFilesNamedMax) return;
    Say(fmt::format("the broker's {} is damaged at byte {}: partition {} of hub {} has lost events from {} to {}",
                    damage.String("path"), damage.Integer<std::uint64_t>("position"),
                    damage.Integer<PartitionId>("partition"), Quote(damage.String("hub")),
                    damage.Integer<Sequence>("first"), damage.Integer<Sequence>("next") - 1));
  }

  sdk::Client& client_;
  const BackupStart& start_;
  BackupDirectory& directory_;
  std::uint64_t damaged_files_ = 0;
};

absl::Status PrintBackup(const Arguments& arguments, const BackupStart& start, const BackupDirectory& directory,
                         std::uint64_t damaged_files) {
  const std::string path = arguments.Text("DIR");
  if (arguments.json()) {
    return PrintJson({{"directory", Printable(path)},
                      {"time", start.time},
                      {"hubs", start.hubs},
                      {"partitions", start.partitions},
                      {"events", start.events},
                      {"files", directory.files()},
                      {"bytes", directory.bytes()},
                      {"damaged_files", damaged_files}});
  }
  return Print(fmt::format(
      "Copied {} with {}{}, as of {}: {} in {}.\nA broker changes the directory that it starts from, so give it a "
      "copy:\n  cp -aT {} restored && braid serve --data restored\n",
      Counted(start.hubs, "hub"), Counted(start.events, "event"), damaged_files > 0 ? " (some of them lost)" : "",
      Printable(start.time), FormatMeasuredSize(directory.bytes()), Counted(directory.files(), "file"),
      ShellWord(path)));
}

absl::Status MakeBackup(Arguments& arguments) {
  const ConnectionOptions options = ConnectionOptionsFrom(arguments);
  const std::string path = arguments.Text("DIR");
  if (path.empty()) arguments.Fail("DIR", "the directory's name is empty");
  BRAID_RETURN_IF_ERROR(arguments.status());
  BackupDirectory directory(path);
  BRAID_RETURN_IF_ERROR(directory.CheckUnused());
  BRAID_ASSIGN_OR_RETURN(const auto client, WithAdvice(sdk::Client::Connect(options)));
  BRAID_ASSIGN_OR_RETURN(const BackupStart start, sdk::ReadReply(client->Call("backup.begin", {}), ReadBackupStart));

  CatchStopSignals();
  BRAID_RETURN_IF_ERROR(directory.Begin());
  if (const std::optional<std::filesystem::path> outer = directory.EnclosingData()) {
    Say(fmt::format("this backup is inside the data directory {}, so it is lost if that is", Quote(outer->native())));
  }
  BackupTransfer transfer(*client, start, directory);
  if (const absl::Status copied = transfer.Run(); !copied.ok()) {
    return Error(CodeOf(copied), "{}; the backup in '{}' is unfinished, and can only be removed", MessageOf(copied),
                 Printable(path));
  }
  absl::Status printed = AsReport(PrintBackup(arguments, start, directory, transfer.damaged_files()));
  if (transfer.damaged_files() == 0) return printed;
  return Error(ErrorCode::kDamaged, "the backup is finished, but has the same damage as the broker, in {}",
               Counted(transfer.damaged_files(), "file"));
}

}  // namespace

Command BackupCommand() {
  return {.name = "backup",
          .summary = "Copy a running broker's data to a directory that a broker can start from",
          .details =
              "The copy is of one moment, and has all that was acknowledged before the command began. It is "
              "written here, wherever the broker runs. It holds the secrets of the access keys, so it needs a "
              "key that manages the whole broker, and only its owner can read it.",
          .options = {{.name = "DIR", .help = "A new or empty directory", .required = true}},
          .examples = {{"Take a backup", "braid backup /backups/monday"},
                       {"Start a broker from a copy of it",
                        "cp -aT /backups/monday restored && braid serve --data restored"}},
          .run = MakeBackup};
}

}  // namespace braid::cli
