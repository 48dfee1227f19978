// Makes a compacted segment. Its file has another name until it is whole and synced, so a start never sees part of one.
#pragma once

#include <memory>
#include <string>

#include "broker/log/segment.h"

namespace braid {

class SegmentWriter {
 public:
  SegmentWriter(LogContext& context, const SegmentId& id) : context_(context), id_(id), salt_(id.Salt()) {}
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  // Removes a file that was not committed.
  ~SegmentWriter();

  // kDiskFull unless there is room for about that many bytes.
  absl::Status Begin(std::uint64_t bytes);
  absl::Status Add(Timestamp enqueued, std::string_view record_batch);
  // From now on, a start takes this segment in place of those that it covers.
  absl::StatusOr<std::shared_ptr<Segment>> Commit();
  // Takes back a Commit(), while the segments that it covers are still there.
  absl::Status Revoke();

 private:
  absl::Status Flush();

  LogContext& context_;
  const SegmentId id_;
  const std::uint32_t salt_;
  std::shared_ptr<File> file_;  // Until it is committed.
  SegmentIndex index_;
  std::string unwritten_;
};

}  // namespace braid
