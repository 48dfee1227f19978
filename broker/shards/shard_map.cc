#include "broker/shards/shard_map.h"

#include <algorithm>

#include "protocol/error.h"

namespace braid {

KeySpan SpanOfPartitions(PartitionId first, PartitionId last) { return {PointOf(first, 0), PointOf(last, UINT64_MAX)}; }

std::vector<KeyRange> RangesOfSpan(KeySpan span) {
  std::vector<KeyRange> ranges;
  for (PartitionId each = PartitionOf(span.first); each <= PartitionOf(span.last); ++each) ranges.push_back({each});
  ranges.front().hashes.first = HashOf(span.first);
  ranges.back().hashes.last = HashOf(span.last);
  return ranges;
}

ShardMap::ShardMap(ShardList shards) : shards_(std::move(shards)) {
  firsts_.reserve(shards_.size());
  KeyPoint next = 0;
  for (const auto& shard : shards_) {
    BRAID_CHECK(shard->span.first == next && shard->span.last >= next);
    firsts_.push_back(std::exchange(next, shard->span.last + 1));
  }
  BRAID_CHECK(next > 0 && HashOf(next) == 0);
}

ShardMap ShardMap::Even(std::uint32_t partitions, std::size_t count) {
  const KeyPoint end = PointOf(partitions, 0);
  ShardList shards;
  shards.reserve(count);
  for (ShardId id = 0; id < count; ++id) {
    shards.push_back(std::make_shared<Shard>(Shard{id, {end * id / count, (end * (id + 1) / count) - 1}}));
  }
  return ShardMap(std::move(shards));
}

std::size_t ShardMap::IndexOf(KeyPoint point) const {
  return static_cast<std::size_t>(std::upper_bound(firsts_.begin(), firsts_.end(), point) - firsts_.begin()) - 1;
}

std::span<const std::shared_ptr<Shard>> ShardMap::Overlapping(KeySpan span) const {
  return std::span(shards_).first(IndexOf(span.last) + 1).subspan(IndexOf(span.first));
}

ShardMap ShardMap::With(const ShardList& parts) const {
  ShardList shards;
  shards.reserve(shards_.size() + parts.size());
  auto part = parts.begin();
  for (const auto& shard : shards_) {
    if (part == parts.end() || (*part)->span.first > shard->span.last) shards.push_back(shard);
    while (part != parts.end() && (*part)->span.first <= shard->span.last) shards.push_back(*part++);
  }
  return ShardMap(std::move(shards));
}

std::vector<KeySpan> ShardMap::HalveWidest(std::size_t count) const {
  const auto narrower = [](KeySpan a, KeySpan b) {
    return std::pair(a.width(), b.first) < std::pair(b.width(), a.first);
  };
  std::vector<KeySpan> spans;
  spans.reserve(std::max(count, size()));
  for (const auto& shard : shards_) spans.push_back(shard->span);
  std::ranges::make_heap(spans, narrower);
  while (spans.size() < count) {
    std::ranges::pop_heap(spans, narrower);
    const KeySpan widest = spans.back();
    const KeyPoint middle = widest.first + (widest.width() / 2);
    spans.back().last = middle - 1;
    std::ranges::push_heap(spans, narrower);
    spans.push_back({middle, widest.last});
    std::ranges::push_heap(spans, narrower);
  }
  std::erase_if(spans, [this](KeySpan span) { return shards_[IndexOf(span.first)]->span.width() == span.width(); });
  std::ranges::sort(spans, {}, &KeySpan::first);
  return spans;
}

}  // namespace braid
