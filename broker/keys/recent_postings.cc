#include "broker/keys/recent_postings.h"

#include <algorithm>

namespace braid {

std::size_t RecentPostings::Add(const Posting& posting) {
  std::size_t growth = 0;
  if (newest_.sequence >= 0) {
    if (runs_.empty() || runs_.back().full()) {
      const std::size_t capacity = runs_.capacity();
      runs_.emplace_back();
      growth = (runs_.capacity() - capacity) * sizeof(PostingRun);
    }
    growth += runs_.back().Add(newest_);
  }
  newest_ = posting;
  bytes_ += posting.bytes;
  return growth;
}

void RecentPostings::Take(SequenceRange range, bool descending, std::size_t count, std::vector<Posting>& found) const {
  const auto begin = std::ranges::lower_bound(runs_, range.from, {}, &PostingRun::last);
  const auto end = std::ranges::lower_bound(begin, runs_.end(), range.to, {}, &PostingRun::first);
  if (descending) TakePostings({&newest_, 1}, range, descending, count, found);
  for (std::ptrdiff_t i = 0; i < end - begin && found.size() < count; ++i) {
    TakePostings((descending ? end[-1 - i] : begin[i]).Decode(), range, descending, count, found);
  }
  if (!descending) TakePostings({&newest_, 1}, range, descending, count, found);
}

std::uint64_t RecentPostings::BytesFrom(Sequence from) const {
  if (newest_.sequence < from) return 0;
  std::uint64_t bytes = bytes_;
  for (const PostingRun& run : runs_) {
    if (run.first >= from) break;
    if (run.last < from) {
      bytes -= run.size.bytes;
      continue;
    }
    for (const Posting& posting : run.Decode()) bytes -= posting.sequence < from ? posting.bytes : 0;
  }
  return bytes;
}

void RecentPostings::AddTo(HistoryHead& head, absl::FunctionRef<void(Sequence, std::string_view)> store) const {
  const auto make_room = [&](Sequence following) {
    if (!head.full()) return;
    store(head.last, EncodeOlderList(following, head.newest));
    head.newest.clear();
  };
  for (const PostingRun& run : runs_) {
    make_room(run.first);
    head.Add(run);
  }
  make_room(newest_.sequence);
  head.Add(newest_);
}

}  // namespace braid
