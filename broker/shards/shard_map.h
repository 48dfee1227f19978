// Which shard has which keys. Immutable: a split makes a new map, and requests under way keep the old one.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "broker/keys/key_scan.h"
#include "broker/shards/shard.h"

namespace braid {

inline constexpr std::size_t kHubShardsMax = 10'000;

using ShardList = std::vector<std::shared_ptr<Shard>>;

KeySpan SpanOfPartitions(PartitionId first, PartitionId last);
// The part of `span` in each of its partitions.
std::vector<KeyRange> RangesOfSpan(KeySpan span);

class ShardMap {
 public:
  // `shards` are in order, and cover the hub's partitions exactly.
  explicit ShardMap(ShardList shards);
  static ShardMap Even(std::uint32_t partitions, std::size_t count);

  const ShardList& shards() const { return shards_; }
  std::size_t size() const { return shards_.size(); }
  std::size_t IndexOf(KeyPoint point) const;
  std::span<const std::shared_ptr<Shard>> Overlapping(KeySpan span) const;

  // `parts` are in order, and cover exactly the shards that they replace.
  ShardMap With(const ShardList& parts) const;
  // The spans that replace shards when the widest is halved, again and again, until there are `count`. In order.
  std::vector<KeySpan> HalveWidest(std::size_t count) const;

 private:
  ShardList shards_;
  std::vector<KeyPoint> firsts_;
};

}  // namespace braid
