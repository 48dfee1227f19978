#include "broker/shards/shard_scan.h"

#include <algorithm>

#include "broker/keys/key_context.h"
#include "broker/shards/shard_map.h"
#include "protocol/error.h"

namespace braid {
namespace {

// Hashes are spread evenly, so each piece tells how wide the next may be. The first suits 100 million keys.
constexpr std::uint64_t kFirstPieceWidth = std::uint64_t{1} << 46;
constexpr std::uint64_t kPieceEntries = 512;
constexpr std::uint64_t kRowBytesPerEntry = 2 * kKiB;

}  // namespace

ShardScan::ShardScan(std::shared_ptr<HubKeys> keys, KeySpan span, AskElsewhere elsewhere)
    : keys_(std::move(keys)), elsewhere_(std::move(elsewhere)), ranges_(RangesOfSpan(span)) {
  std::erase_if(ranges_,
                [&](const KeyRange& range) { return keys_->partition(range.partition).log().bounds().next == 0; });
  for (const KeyRange& range : ranges_) ends_.push_back(keys_->partition(range.partition).log().bounds().next);
}

absl::Status ShardScan::VisitPiece(HashRange piece, PartitionIndex::SizeVisitor visit) const {
  KeyPartition& partition = keys_->partition(ranges_[next_].partition);
  if (!partition.held()) {
    BRAID_ASSIGN_OR_RETURN(const std::vector<MeasuredKey> keys, elsewhere_(keys_->hub().id, {partition.id(), piece}));
    for (const MeasuredKey& each : keys) visit(each.key, each.size);
    return absl::OkStatus();
  }
  BRAID_ASSIGN_OR_RETURN(const KeyDatabase::Lease lease, keys_->context().database.Use());
  BRAID_RETURN_IF_ERROR(partition.CheckReached(ends_[next_]));
  if (piece_width_ == 0) BRAID_RETURN_IF_ERROR(partition.Save().status());
  BRAID_RETURN_IF_ERROR(partition.index().VisitSizes(piece, partition.log().bounds(), visit));
  return partition.CheckReached(ends_[next_]);  // Or else entries were being erased meanwhile.
}

absl::StatusOr<bool> ShardScan::ReadPiece(const std::shared_ptr<LogWaiter>& waiter) {
  HashRange& rest = ranges_[next_].hashes;
  KeyPartition& partition = keys_->partition(ranges_[next_].partition);
  if (partition.Wait(ends_[next_], waiter)) return false;

  const std::uint64_t width = piece_width_ == 0 ? kFirstPieceWidth : piece_width_;
  const HashRange piece{rest.first, rest.first + std::min(width, rest.last - rest.first)};
  const KeySchema& schema = keys_->hub().schema;
  const bool reads_rows = schema.table && !schema.sorted();  // Elsewhere each key has a small entry with its size.
  std::uint64_t entries = 0;
  const auto count = [&](std::string_view key, Tally size) {
    entries += 1 + (reads_rows ? size.bytes / kRowBytesPerEntry : 0);
    if (size.events == 0) return;  // Expired, and as much work to read.
    if (found_.total().keys == 0) first_key_ = key;
    found_.Add(PointOf(partition.id(), StoreHash(key)), size.bytes);
  };
  BRAID_RETURN_IF_ERROR(VisitPiece(piece, count));
  piece_width_ = width;

  if (piece.last == rest.last) {
    ++next_;
    piece_width_ = 0;
    return true;
  }
  rest.first = piece.last + 1;
  if (entries < kPieceEntries / 4) piece_width_ = std::min(piece_width_, UINT64_MAX / 4) * 4;
  if (entries > kPieceEntries) piece_width_ = (piece_width_ / 2) + 1;
  return true;
}

}  // namespace braid
