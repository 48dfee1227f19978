// Segment's searches by time: the broker's, which only rises, and the producers', which may be in any order.
#include "broker/log/segment.h"
#include "protocol/error.h"
#include "protocol/limits.h"

namespace braid {

absl::StatusOr<std::optional<Sequence>> Segment::Seek(Timestamp time) {
  BRAID_ASSIGN_OR_RETURN(const auto index, Index(Patience::kMayWait));
  std::unique_lock lock(mutex_);
  if (index->entries.empty() || index->last_enqueued < time) return std::nullopt;
  const Window window = index->Locate(time);
  lock.unlock();

  // The answer follows the last batch that is known to be earlier, so a reader meets damage instead of skipping it.
  BRAID_ASSIGN_OR_RETURN(const std::optional<Buffer> bytes, ReadWindow(window, Patience::kMayWait));
  const std::string_view batches = bytes ? bytes->view() : "";
  Sequence found = id_.first;
  for (std::size_t at = 0; at < batches.size();) {
    const Piece piece = NextPiece(salt_, static_cast<FilePosition>(window.begin + at), batches.substr(at));
    if (piece.kind == Piece::Kind::kBatch) {
      const StoredBatch batch(batches.data() + at);
      if (batch.enqueued() >= time) break;
      found = batch.header().next();
    }
    at += piece.size;
  }
  return found;
}

absl::StatusOr<std::optional<CreatedEvent>> Segment::SeekCreated(Timestamp time, Lookup lookup) {
  BRAID_ASSIGN_OR_RETURN(const Summary summary, Summarise());
  if (summary.latest_created < time) return std::nullopt;
  BRAID_ASSIGN_OR_RETURN(const auto index, Index(Patience::kMayWait));
  for (;;) {
    std::unique_lock lock(mutex_);
    lookup.from = index->SkipCreatedBefore(time, lookup.from).value_or(lookup.next);
    lock.unlock();
    if (lookup.from >= lookup.next) return std::nullopt;
    BRAID_ASSIGN_OR_RETURN(const Buffer batches,
                           Read(lookup, context_.options().index_interval_bytes).value_or(Buffer()));
    BRAID_ASSIGN_OR_RETURN(const std::optional<CreatedEvent> found, FindCreated(batches, time, lookup.from));
    if (found) return found;
  }
}

}  // namespace braid
