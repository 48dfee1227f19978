// A key's postings that are not saved yet. All but the newest are already encoded, so saving them is a copy.
#pragma once

#include <absl/functional/function_ref.h>

#include "broker/keys/postings.h"

namespace braid {

class RecentPostings {
 public:
  // Returns how much more memory they take.
  std::size_t Add(const Posting& posting);
  // These bring into the processor's cache what the next Add() will change. The second reads what the first brought.
  // GCC would drop a call of either, as having no effect.
  [[gnu::always_inline]] void PrefetchRun() const {
    if (runs_.empty()) return;
    __builtin_prefetch(&runs_.back().first, /*rw=*/1);
    __builtin_prefetch(&runs_.back().last_is_tombstone, /*rw=*/1);
  }
  [[gnu::always_inline]] void PrefetchRoom() const {
    if (!runs_.empty()) __builtin_prefetch(runs_.back().encoded().end(), /*rw=*/1);
  }

  // The rest is only for after the first Add().
  Sequence first() const { return runs_.empty() ? newest_.sequence : runs_.front().first; }
  // As TakePostings().
  void Take(SequenceRange range, bool descending, std::size_t count, std::vector<Posting>& found) const;
  std::uint64_t BytesFrom(Sequence from) const;
  // `store` is given each list that leaves the head, with its last sequence.
  void AddTo(HistoryHead& head, absl::FunctionRef<void(Sequence, std::string_view)> store) const;

  std::uint64_t bytes() const { return bytes_; }

 private:
  std::vector<PostingRun> runs_;
  Posting newest_{.sequence = -1};
  std::uint64_t bytes_ = 0;
};

}  // namespace braid
