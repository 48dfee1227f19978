#include "broker/log/segment_copy.h"

#include "broker/log/segment_index.h"

namespace braid {

void SegmentAudit::Add(std::string_view bytes) {
  unchecked_ += bytes;
  std::string_view rest = unchecked_;
  for (;;) {
    const Piece piece = NextPiece(salt_, position_, rest);
    if (piece.kind == Piece::Kind::kCutShort) break;
    const StoredBatch batch(rest.data());
    if (piece.kind == Piece::Kind::kBatch && VerifyBatch(batch.record_batch()).ok()) {
      if (std::exchange(in_fault_, false) && damage_) damage_->next = batch.header().first();
      next_ = batch.header().next();
    } else {
      NoteFault();
    }
    rest.remove_prefix(piece.size);
    position_ += piece.size;
  }
  unchecked_.erase(0, unchecked_.size() - rest.size());
}

void SegmentAudit::NoteFault() {
  if (!damage_) damage_ = Damage{position_, next_};
  damage_->next = segment_.next;  // Until a good batch follows.
  in_fault_ = true;
}

std::optional<SegmentAudit::Damage> SegmentAudit::Finish() {
  // Even compaction keeps a segment's last batch.
  if (position_ < segment_.bytes || next_ < segment_.next) NoteFault();
  return damage_;
}

std::string_view MarksWithin(const SegmentCut& segment, std::string_view index_file) {
  // A longer start of the file never ends at an earlier mark, so this bisects. It tries the whole file first.
  std::size_t kept = 0;
  for (std::size_t low = 0, high = index_file.size(), size = high; low < high; size = high - (high - low) / 2) {
    const std::optional<SavedIndex> saved = DecodeMarks(segment.id.Salt(), index_file.substr(0, size));
    if (saved && saved->index.bytes > segment.bytes) {
      high = saved->cursor.file_bytes - 1;
    } else {
      low = size;
      kept = saved ? saved->cursor.file_bytes : 0;
    }
  }
  return index_file.substr(0, kept);
}

}  // namespace braid
