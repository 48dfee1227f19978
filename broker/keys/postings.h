// A stream key's history as it is stored: a head, and full lists of older postings before it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "broker/keys/key_size.h"
#include "broker/log/partition_log.h"

namespace braid {

// A head's list is stored apart once it has this much, about 32 postings, since a head is written again for each new
// one.
inline constexpr std::size_t kHeadListBytes = 448;
// Postings that arrive together make longer lists, which means fewer entries, but more to decode for one posting.
inline constexpr std::size_t kPostingRunBytesMax = 2048;

// From `from`, up to but not including `to`.
struct SequenceRange {
  Sequence from = 0;
  Sequence to = 0;

  bool Contains(Sequence sequence) const { return sequence >= from && sequence < to; }
};

// Where one event is in its partition.
struct Posting {
  Sequence sequence = 0;
  Timestamp enqueued;
  std::uint32_t offset = 0;      // Of its record in its batch; 0 if that is compressed.
  std::uint32_t size = 0;        // Of its record.
  std::uint32_t checksum = 0;    // Of its record, so that it can be read without the rest of the batch.
  std::uint32_t bytes : 31 = 0;  // As CountedBytes.
  bool tombstone : 1 = false;
};

// Appends those of `postings` that are in the range, from its start or from its end, until `found` has `count`.
void TakePostings(std::span<const Posting> postings, SequenceRange range, bool descending, std::size_t count,
                  std::vector<Posting>& found);

// Consecutive postings of one key, in memory, encoded as in a list.
struct PostingRun {
  bool full() const;
  // Returns how much more memory the run takes.
  std::size_t Add(const Posting& posting);
  std::vector<Posting> Decode() const;
  std::string_view encoded() const { return {room.data(), used}; }

  Sequence first = 0;
  Sequence last = 0;
  Timestamp last_enqueued;
  Tally size;
  std::vector<char> room;
  std::uint32_t used = 0;
  bool last_is_tombstone = false;
};

struct PostingList {
  Tally before;  // All that the key had before the first of these.
  std::vector<Posting> postings;
};

// Nothing if the bytes are not a list.
std::optional<PostingList> DecodePostingList(std::string_view encoded);

// A full list as it is stored, behind the sequence of the key's next posting. Once that is compacted, so is the list.
std::string EncodeOlderList(Sequence following, std::string_view list);
Sequence TakeFollowing(std::string_view& older_list);

struct HistoryHead {
  static std::optional<HistoryHead> Decode(std::string_view encoded);
  void AppendTo(std::string& encoded) const;

  // When true, the newest list must be stored under `last`, and cleared, before another posting is added.
  bool full() const { return newest.size() >= kHeadListBytes; }
  void Add(const Posting& posting);
  void Add(const PostingRun& run);
  // Whether retention or compaction has taken all of its postings.
  bool Gone(const LogBounds& bounds) const {
    return last < bounds.first || (last_is_tombstone && last < bounds.compacted);
  }

  Sequence last = -1;
  Timestamp last_enqueued;
  Tally total;          // Since the key first appeared.
  Tally expired;        // Known to have been removed by retention or compaction,
  Sequence oldest = 0;  // and the first sequence after those.
  bool last_is_tombstone = false;
  std::string newest;  // An encoded list.
};

}  // namespace braid
