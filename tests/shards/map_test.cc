#include <random>

#include "broker/shards/median_finder.h"
#include "broker/shards/shard_map.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

ShardList ShardsWithSpans(const std::vector<KeySpan>& spans) {
  ShardList shards;
  for (const KeySpan span : spans) shards.push_back(std::make_shared<Shard>(Shard{.span = span}));
  return shards;
}

bool CoversExactly(const ShardMap& map, std::uint32_t partitions) {
  KeyPoint next = 0;
  for (const auto& shard : map.shards()) {
    for (const KeyRange& range : RangesOfSpan(shard->span)) {
      if (PointOf(range.partition, range.hashes.first) != next || range.hashes.last < range.hashes.first) return false;
      next = PointOf(range.partition, range.hashes.last) + 1;
    }
  }
  return next == PointOf(partitions, 0);
}

bool FindsOwnerOf(const ShardMap& map, KeyPoint point) {
  const KeySpan span = map.shards().at(map.IndexOf(point))->span;
  return span.first <= point && point <= span.last;
}

}  // namespace

TEST_CASE("however shards are split, each point of a hub is in exactly one, and is found there") {
  std::mt19937_64 random(Seed());
  for (int run = 0; run < 50; ++run) {
    const std::uint32_t partitions = 1 + (random() % (run % 2 == 0 ? 4 : 1024));
    ShardMap map = ShardMap::Even(partitions, 1 + (random() % 12));
    for (int change = 0; change < 20; ++change) {
      const std::size_t before = map.size();
      const KeyPoint point = PointOf(random() % partitions, random() % 4 == 0 ? 0 : random());
      const KeySpan span = map.shards()[map.IndexOf(point)]->span;
      if (random() % 3 == 0) {
        const std::size_t count = 1 + (random() % (before + 5));
        map = map.With(ShardsWithSpans(map.HalveWidest(count)));
        REQUIRE(map.size() == std::max(count, before));
      } else if (point != span.first) {
        map = map.With(ShardsWithSpans({{span.first, point - 1}, {point, span.last}}));
        REQUIRE(map.size() == before + 1);
      }
      REQUIRE((FindsOwnerOf(map, point) && FindsOwnerOf(map, span.first) && FindsOwnerOf(map, span.last)));
    }
    REQUIRE(CoversExactly(map, partitions));
  }
}

TEST_CASE("a hub's first shards are even, and more are made from the widest") {
  const ShardMap three = ShardMap::Even(4, 3);
  for (const auto& shard : three.shards()) CHECK(shard->span.FractionOf(SpanOfPartitions(0, 3)) == Approx(1.0 / 3));
  CHECK(three.Overlapping(SpanOfPartitions(0, 0)).size() == 1);
  CHECK(three.Overlapping(SpanOfPartitions(1, 1)).size() == 2);

  const ShardMap twelve = three.With(ShardsWithSpans(three.HalveWidest(12)));
  for (const auto& shard : twelve.shards()) CHECK(shard->span.FractionOf(SpanOfPartitions(0, 3)) == Approx(1.0 / 12));
}

TEST_CASE("the cut is at the byte median, between keys, and its halves are counted exactly") {
  std::mt19937_64 random(Seed());
  for (const std::size_t count : {2, 3, 50, 2048, 2049, 30'000}) {
    for (const bool skewed : {false, true}) {
      CAPTURE(count, skewed);
      std::vector<std::pair<KeyPoint, std::uint64_t>> keys;
      MedianFinder finder;
      std::uint64_t total = 0;
      for (KeyPoint point = 0; keys.size() < count;) {
        point += keys.size() > 1 && random() % 10 == 0 ? 0 : 1 + (random() % 3);  // Some hashes collide.
        keys.emplace_back(point, 1 + (random() % (skewed && random() % 100 == 0 ? 10'000'000 : 1000)));
        finder.Add(point, keys.back().second);
        total += keys.back().second;
      }
      const std::optional<MedianFinder::Cut> cut = finder.FindCut();
      REQUIRE(cut);

      ShardSize below;
      std::uint64_t best = total;
      std::uint64_t so_far = 0;
      for (std::size_t i = 0; i < count; ++i) {
        if (i > 0 && keys[i].first != keys[i - 1].first) best = std::min(best, std::max(so_far, total - so_far));
        so_far += keys[i].second;
        if (keys[i].first < cut->point) below = {so_far, i + 1};
      }
      CHECK((below.keys > 0 && below.keys < count));
      CHECK(std::pair(cut->halves[0].bytes, cut->halves[0].keys) == std::pair(below.bytes, below.keys));
      CHECK(std::pair(cut->halves[1].bytes, cut->halves[1].keys) == std::pair(total - below.bytes, count - below.keys));
      CHECK(std::max(below.bytes, total - below.bytes) <= best + (count > MedianFinder::kRunsMax ? total / 250 : 0));
    }
  }
}

TEST_CASE("keys at one point have no cut") {
  MedianFinder finder;
  CHECK(!finder.FindCut());
  finder.Add(7, 1000);
  finder.Add(7, 1000);
  CHECK(!finder.FindCut());
}

}  // namespace braid::testing
