#include "broker/log/segment_writer.h"

#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kWriteChunkBytes = kMiB;

}  // namespace

SegmentWriter::~SegmentWriter() {
  if (file_) context_.disk().Remove(id_.Path(kPartialSuffix)).IgnoreError();  // Or the next start does.
}

// It may borrow half of the reserve, since nothing else can shrink a table on a disk that refuses writes.
absl::Status SegmentWriter::Begin(std::uint64_t bytes) {
  Disk& disk = context_.disk();
  BRAID_ASSIGN_OR_RETURN(const Disk::Space space, disk.Measure());
  if (space.free < bytes + context_.ReserveOf(space) / 2) {
    return Error(ErrorCode::kDiskFull, "the disk is full: there is no room under {} to rewrite a segment",
                 disk.Describe(""));
  }
  BRAID_ASSIGN_OR_RETURN(file_, disk.Open(id_.Path(kPartialSuffix), Disk::IfMissing::kCreate));
  return file_->Truncate(0);  // An earlier attempt may have failed to remove it.
}

absl::Status SegmentWriter::Add(Timestamp enqueued, std::string_view record_batch) {
  const FilePosition position = index_.bytes;
  if (position + kStoredPrefixBytes + record_batch.size() > UINT32_MAX) {
    return Error(ErrorCode::kLimitExceeded, "{} would be over 4 GiB",
                 context_.disk().Describe(id_.Path(kPartialSuffix)));
  }
  const StoredPrefix prefix = StampBatch(salt_, position, enqueued, position, record_batch);
  unwritten_.append(prefix.data(), prefix.size()).append(record_batch);
  const BatchHeader header(record_batch.data());
  index_.Add({header.first(), enqueued, position}, header, context_.options().index_interval_bytes);
  return unwritten_.size() >= kWriteChunkBytes ? Flush() : absl::OkStatus();
}

absl::Status SegmentWriter::Flush() {
  const std::uint64_t position = index_.bytes - unwritten_.size();
  BRAID_RETURN_IF_ERROR(WriteBytes(*file_, position, unwritten_));
  file_->StartSync(position, unwritten_.size());
  unwritten_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Segment>> SegmentWriter::Commit() {
  BRAID_RETURN_IF_ERROR(Flush());
  BRAID_RETURN_IF_ERROR(file_->Sync());  // A failure need not stop other writes: this file is thrown away.
  if (absl::Status renamed = context_.disk().Rename(id_.Path(kPartialSuffix), id_.Path(kSegmentSuffix));
      !renamed.ok()) {
    BRAID_RETURN_IF_ERROR(Revoke());  // It may have happened all the same.
    return renamed;
  }
  file_.reset();
  BRAID_RETURN_IF_ERROR(context_.SyncDirectory(HubDirectory(id_.hub)));
  auto segment = std::make_shared<Segment>(context_, id_, index_.bytes);
  segment->Activate(std::move(index_));
  segment->Seal();
  return segment;
}

absl::Status SegmentWriter::Revoke() {
  BRAID_RETURN_IF_ERROR(context_.HaltOnError(context_.disk().Remove(id_.Path(kSegmentSuffix))));
  return context_.SyncDirectory(HubDirectory(id_.hub));
}

}  // namespace braid
