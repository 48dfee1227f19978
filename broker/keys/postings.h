// A stream key's history as it is stored: a head, and full lists of older postings before it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/keys/key_size.h"
#include "broker/log/partition_log.h"

namespace braid {

// Longer lists mean fewer entries, but a larger head to write again for each new posting.
inline constexpr std::uint64_t kPostingsPerList = 32;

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
  bool full() const { return total.events > 0 && total.events % kPostingsPerList == 0; }
  void Add(const Posting& posting);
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
