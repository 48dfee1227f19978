// Measures one shard from the key index, a small piece at a time. Nothing is held between pieces.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/keys/key_scan.h"
#include "broker/shards/median_finder.h"

namespace braid {

class ShardScan {
 public:
  // The keys in a range that another node holds, in order of hash. It waits for that node.
  using AskElsewhere = std::function<absl::StatusOr<std::vector<MeasuredKey>>(HubId, KeyRange)>;

  // It will see at least the writes that are acknowledged by now.
  ShardScan(std::shared_ptr<HubKeys> keys, KeySpan span, AskElsewhere elsewhere);

  bool finished() const { return next_ == ranges_.size(); }
  // False if the index is not yet far enough, and then wakes `waiter` once it is. It waits for the disk.
  absl::StatusOr<bool> ReadPiece(const std::shared_ptr<LogWaiter>& waiter);

  const MedianFinder& found() const { return found_; }
  const std::string& first_key() const { return first_key_; }

 private:
  absl::Status VisitPiece(HashRange piece, PartitionIndex::SizeVisitor visit) const;

  const std::shared_ptr<HubKeys> keys_;
  const AskElsewhere elsewhere_;
  std::vector<KeyRange> ranges_;  // Each shrinks as it is read.
  std::vector<Sequence> ends_;
  std::size_t next_ = 0;
  std::uint64_t piece_width_ = 0;  // In hashes. 0 before a range's first piece.
  MedianFinder found_;
  std::string first_key_;
};

}  // namespace braid
