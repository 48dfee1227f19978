#include <random>

#include "broker/keys/recent_postings.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

std::vector<std::string> Described(std::span<const Posting> postings) {
  std::vector<std::string> lines;
  for (const Posting& each : postings) {
    lines.push_back(fmt::format("{} {} {} {} {} {} {}", each.sequence, each.enqueued.time_since_epoch().count(),
                                each.offset, each.size, each.checksum, std::uint32_t{each.bytes},
                                bool{each.tombstone}));
  }
  return lines;
}

class PostingSource {
 public:
  // Of any number of digits.
  std::uint64_t Number(int bits) { return random_() % (std::uint64_t{2} << (random_() % bits)); }

  std::vector<Posting> Next(std::size_t count) {
    std::vector<Posting> postings(count);
    for (Posting& posting : postings) {
      const auto size = static_cast<std::uint32_t>(1 + Number(26));
      posting = last_ = {.sequence = last_.sequence + 1 + static_cast<Sequence>(Number(30)),
                         .enqueued = last_.enqueued + std::chrono::microseconds(Number(36)),
                         .offset = static_cast<std::uint32_t>(Number(26)),
                         .size = size,
                         .checksum = static_cast<std::uint32_t>(random_()),
                         .bytes = static_cast<std::uint32_t>(random_() % size),
                         .tombstone = random_() % 2 == 0};
    }
    return postings;
  }

 private:
  std::mt19937_64 random_{Seed()};
  Posting last_{.sequence = -1};
};

RecentPostings Gathered(std::span<const Posting> postings) {
  RecentPostings recent;
  for (const Posting& posting : postings) recent.Add(posting);
  return recent;
}

TEST_CASE("postings that are not saved yet answer as a plain list of them does") {
  PostingSource source;
  for (int round = 0; round < 200; ++round) {
    const std::vector<Posting> all = source.Next(1 + source.Number(10));
    const RecentPostings recent = Gathered(all);
    REQUIRE(recent.first() == all.front().sequence);
    const auto near_one = [&] {
      return all[source.Number(20) % all.size()].sequence + static_cast<Sequence>(source.Number(2)) - 1;
    };
    const auto [from, to] = std::ranges::minmax({near_one(), near_one()});
    const std::size_t count = source.Number(10);
    for (const bool descending : {false, true}) {
      std::vector<Posting> expected;
      std::ranges::copy_if(all, std::back_inserter(expected),
                           [range = SequenceRange{from, to}](auto each) { return range.Contains(each.sequence); });
      if (descending) std::ranges::reverse(expected);
      expected.resize(std::min(count, expected.size()));
      std::vector<Posting> found;
      recent.Take({from, to}, descending, count, found);
      REQUIRE(Described(found) == Described(expected));
    }
    std::uint64_t bytes = 0;
    for (const Posting& posting : all) bytes += posting.sequence >= from ? posting.bytes : 0;
    REQUIRE(recent.BytesFrom(from) == bytes);
  }
}

TEST_CASE("saved lists are bounded, and hold every posting and total, however the postings were grouped") {
  PostingSource source;
  std::vector<Posting> all;
  std::vector<Posting> listed;
  Tally before;
  Sequence following = -1;
  const auto take_list = [&](std::string_view encoded) {
    const PostingList list = DecodePostingList(encoded).value_or(PostingList());
    REQUIRE(!list.postings.empty());
    REQUIRE((following < 0 || following == list.postings.front().sequence));
    REQUIRE((list.before.bytes == before.bytes && list.before.events == before.events));
    for (const Posting& posting : list.postings) before = before + Tally{posting.bytes, 1};
    listed.insert(listed.end(), list.postings.begin(), list.postings.end());
  };
  HistoryHead head;
  for (int save = 0; save < 100; ++save) {
    const std::vector<Posting> added = source.Next(1 + source.Number(9));
    all.insert(all.end(), added.begin(), added.end());
    Gathered(added).AddTo(head, [&](Sequence last, std::string_view list) {
      const Sequence next = TakeFollowing(list);
      REQUIRE(list.size() <= kHeadListBytes + kPostingRunBytesMax);
      take_list(list);
      REQUIRE(last == listed.back().sequence);
      following = next;
    });
    REQUIRE(head.newest.size() < 2 * kHeadListBytes);
    REQUIRE(head.last == all.back().sequence);
    REQUIRE(head.last_is_tombstone == all.back().tombstone);
  }
  take_list(head.newest);
  CHECK(Described(listed) == Described(all));
  CHECK(head.oldest == all.front().sequence);
  CHECK(head.total.bytes == before.bytes);
  CHECK(head.total.events == all.size());
}

}  // namespace
}  // namespace braid::testing
