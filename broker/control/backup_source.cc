#include "broker/control/backup_source.h"

#include "broker/catalog/meta_store.h"
#include "broker/log/local_store.h"
#include "broker/log/pinning_disk.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kBackupPartBytes = kMiB;
constexpr std::size_t kBackupPartPiecesMax = 256;

// The bytes of a new catalog with these entries. The broker's own is locked, and has part of itself in a log.
absl::StatusOr<Buffer> MakeCatalogFile(Disk& disk, std::vector<MetaEntry> entries) {
  const std::string path = fmt::format("{}/catalog.db", PinningDisk::kDirectory);
  {
    BRAID_ASSIGN_OR_RETURN(const auto store, OpenSqliteStore(disk.Describe(path)));
    BRAID_RETURN_IF_ERROR(CommitAndWait(*store, {.put = std::move(entries)}));
  }
  // Closing moves SQLite's log into the file, and this is the only sign that it could not.
  if (disk.Open(path + "-wal", Disk::IfMissing::kFail).ok()) {
    return Error(ErrorCode::kStorageFailed, "cannot finish writing {}; the disk may be full", disk.Describe(path));
  }
  BRAID_ASSIGN_OR_RETURN(const auto file, disk.Open(path, Disk::IfMissing::kFail));
  BRAID_RETURN_IF_ERROR(disk.Remove(path));
  return ReadWholeFile(*file);
}

// Empty if it is missing or cannot be read. A start then rebuilds it, as it would for this broker.
Buffer ReadPinnedIndex(PinningDisk& disk, const SegmentCut& segment) {
  const auto file = disk.OpenPinned(segment.id.Path(kIndexSuffix));
  return file.ok() ? ReadWholeFile(**file).value_or(Buffer()) : Buffer();
}

}  // namespace

absl::StatusOr<std::unique_ptr<BackupSource>> BackupSource::Take(BackupStores stores) {
  std::unique_ptr<BackupSource> source(new BackupSource(stores.disk));
  std::vector<MetaEntry> entries;
  // The catalog comes first, so that no checkpoint is past the end of its log.
  BRAID_RETURN_IF_ERROR(stores.logs.HoldHubsDuring([&]() -> absl::Status {
    BRAID_ASSIGN_OR_RETURN(entries, stores.meta.Range(""));
    return stores.disk.Pin([&] { return source->Plan(stores.logs.Cut()); });
  }));
  BRAID_ASSIGN_OR_RETURN(const Buffer catalog, MakeCatalogFile(stores.disk, std::move(entries)));
  source->open_ = OpenFile{"catalog.db", catalog.size(), catalog};
  source->contents_.bytes += catalog.size();
  return source;
}

std::vector<std::string> BackupSource::Plan(std::vector<PartitionCut> cut) {
  cut_ = std::move(cut);
  contents_ = {.time = Now(), .partitions = cut_.size()};
  std::vector<std::string> paths;
  for (const PartitionCut& partition : cut_) {
    contents_.hubs += partition.id == 0 ? 1 : 0;
    contents_.events += partition.next - partition.first;
    if (partition.start > 0) {
      queue_.push_back({&partition, {.id = {partition.hub, partition.id, partition.start}}, kStartSuffix});
    }
    for (const SegmentCut& segment : partition.segments) {
      contents_.bytes += segment.bytes;
      for (const std::string_view suffix : {kSegmentSuffix, kIndexSuffix}) {
        queue_.push_back({&partition, segment, suffix});
        paths.push_back(segment.id.Path(suffix));
      }
    }
  }
  return paths;
}

absl::StatusOr<BackupPart> BackupSource::Next() {
  BackupPart part;
  std::size_t room = kBackupPartBytes;
  while (room > 0 && part.pieces.size() < kBackupPartPiecesMax && (open_ || !queue_.empty())) {
    if (open_) {
      BRAID_RETURN_IF_ERROR(AddPiece(*open_, room, part));
      room -= part.pieces.back().bytes.size();
      if (open_->offset == open_->size) open_.reset();
    } else {
      BRAID_RETURN_IF_ERROR(OpenNext());
    }
  }
  part.last = !open_ && queue_.empty();
  return part;
}

absl::Status BackupSource::OpenNext() {
  const auto [partition, segment, suffix] = queue_.front();
  queue_.pop_front();
  const std::string path = segment.id.Path(suffix);
  OpenFile file{.path = "log/" + path, .partition = partition};
  if (suffix == kSegmentSuffix) {
    BRAID_ASSIGN_OR_RETURN(file.segment, disk_.OpenPinned(path));
    file.size = segment.bytes;
    file.audit.emplace(segment);
  } else if (suffix == kIndexSuffix) {
    const bool last = segment.id == partition->segments.back().id;
    file.whole = last ? Buffer::CopyOf(partition->last_index) : ReadPinnedIndex(disk_, segment);
    file.size = file.whole.size();
  }
  if (suffix != kIndexSuffix || file.size > 0) open_ = std::move(file);
  return disk_.Release(path);  // An open file needs no name.
}

absl::Status BackupSource::AddPiece(OpenFile& file, std::size_t bytes_max, BackupPart& part) {
  const std::size_t wanted = std::min<std::uint64_t>(bytes_max, file.size - file.offset);
  Buffer bytes;
  if (file.audit) {
    bytes = Buffer::Allocate(wanted);
    BRAID_ASSIGN_OR_RETURN(const std::size_t read, file.segment->Read(file.offset, {bytes.data(), wanted}));
    bytes = bytes.Prefix(read);
    if (read < wanted) file.size = file.offset + read;
    file.audit->Add(bytes.view());
  } else {
    bytes = file.whole.Slice(file.whole.view().substr(file.offset, wanted));
  }
  part.pieces.push_back({file.path, file.offset, bytes});
  file.offset += bytes.size();
  if (!file.audit || file.offset < file.size) return absl::OkStatus();
  // What was trimmed away is no loss.
  if (const auto damage = file.audit->Finish(); damage && damage->next > file.partition->start) {
    part.damage.push_back({file.path, file.partition->settings->name, file.partition->id, *damage});
  }
  return absl::OkStatus();
}

}  // namespace braid
