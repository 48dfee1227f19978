#include "broker/keys/postings.h"

#include <algorithm>

#include "protocol/bytes.h"
#include "protocol/units.h"

namespace braid {
namespace {

constexpr std::size_t kRunRoomBytesMin = 64;
constexpr std::size_t kPostingBytesMin = 5 + 4;
constexpr std::size_t kPostingBytesMax = 10 + 10 + 5 + 5 + 5 + 4;

std::int64_t TakeSigned(ByteReader& reader) { return static_cast<std::int64_t>(reader.Varint()); }
std::uint32_t TakeSmall(ByteReader& reader) { return static_cast<std::uint32_t>(reader.Varint()); }

// Sequences and times are differences from the posting before in the list, and from 0 for the first.
char* PutPosting(char* to, const Posting& posting, Sequence last, Timestamp last_enqueued) {
  to = PutVarint(to, posting.sequence - last);
  to = PutVarint(to, (posting.enqueued - last_enqueued).count());
  to = PutVarint(to, posting.offset);
  to = PutVarint(to, posting.size);
  to = PutVarint(to, ((posting.size - posting.bytes) * 2) + (posting.tombstone ? 1 : 0));
  StoreBigEndian(to, posting.checksum);
  return to + sizeof posting.checksum;
}

// Turns the posting before into the next.
void TakePosting(ByteReader& reader, Posting& posting) {
  posting.sequence += TakeSigned(reader);
  posting.enqueued += std::chrono::microseconds(TakeSigned(reader));
  posting.offset = TakeSmall(reader);
  posting.size = TakeSmall(reader);
  const std::uint32_t overhead_and_tombstone = TakeSmall(reader);
  posting.bytes = posting.size - (overhead_and_tombstone / 2);
  posting.tombstone = overhead_and_tombstone % 2 == 1;
  posting.checksum = reader.Read<std::uint32_t>();
}

std::vector<Posting> TakeAllPostings(ByteReader& reader) {
  std::vector<Posting> postings;
  postings.reserve(reader.rest().size() / kPostingBytesMin);
  for (Posting posting; reader.ok() && !reader.finished(); postings.push_back(posting)) TakePosting(reader, posting);
  return postings;
}

}  // namespace

void TakePostings(std::span<const Posting> postings, SequenceRange range, bool descending, std::size_t count,
                  std::vector<Posting>& found) {
  const auto begin = std::ranges::lower_bound(postings, range.from, {}, &Posting::sequence);
  const auto end = std::ranges::lower_bound(begin, postings.end(), range.to, {}, &Posting::sequence);
  const auto taken = std::min(end - begin, static_cast<std::ptrdiff_t>(count - found.size()));
  if (descending) {
    std::reverse_copy(end - taken, end, std::back_inserter(found));
  } else {
    found.insert(found.end(), begin, begin + taken);
  }
}

bool PostingRun::full() const { return used + kPostingBytesMax > kPostingRunBytesMax; }

std::size_t PostingRun::Add(const Posting& posting) {
  const std::size_t before = room.size();
  if (used + kPostingBytesMax > before) room.resize(std::max(before * 2, kRunRoomBytesMin));
  if (used == 0) first = posting.sequence;
  used = static_cast<std::uint32_t>(PutPosting(room.data() + used, posting, last, last_enqueued) - room.data());
  last = posting.sequence;
  last_enqueued = posting.enqueued;
  last_is_tombstone = posting.tombstone;
  size = size + Tally{posting.bytes, 1};
  return room.size() - before;
}

std::vector<Posting> PostingRun::Decode() const {
  ByteReader reader(encoded());
  return TakeAllPostings(reader);
}

std::optional<PostingList> DecodePostingList(std::string_view encoded) {
  ByteReader reader(encoded);
  PostingList list{TakeTally(reader), TakeAllPostings(reader)};
  return reader.ok() && !list.postings.empty() ? std::optional(std::move(list)) : std::nullopt;
}

std::string EncodeOlderList(Sequence following, std::string_view list) {
  std::string encoded;
  AppendVarint(encoded, following);
  return encoded.append(list);
}

Sequence TakeFollowing(std::string_view& older_list) {
  ByteReader reader(older_list);
  const Sequence following = TakeSigned(reader);
  older_list = reader.rest();
  return following;
}

std::optional<HistoryHead> HistoryHead::Decode(std::string_view encoded) {
  ByteReader reader(encoded);
  HistoryHead head{
      TakeSigned(reader), FromMicroseconds(TakeSigned(reader)), TakeTally(reader),         TakeTally(reader),
      TakeSigned(reader), reader.Read<std::uint8_t>() != 0,     std::string(reader.rest())};
  return reader.ok() ? std::optional(std::move(head)) : std::nullopt;
}

void HistoryHead::AppendTo(std::string& encoded) const {
  AppendVarint(encoded, last);
  AppendVarint(encoded, Microseconds(last_enqueued));
  AppendTally(encoded, total);
  AppendTally(encoded, expired);
  AppendVarint(encoded, oldest);
  AppendBigEndian<std::uint8_t>(encoded, last_is_tombstone ? 1 : 0);
  encoded += newest;
}

void HistoryHead::Add(const Posting& posting) {
  const bool first_of_list = newest.empty();
  if (first_of_list) AppendTally(newest, total);
  if (total.events == 0) oldest = posting.sequence;
  std::array<char, kPostingBytesMax> encoded{};
  newest.append(encoded.data(), first_of_list ? PutPosting(encoded.data(), posting, 0, Timestamp())
                                              : PutPosting(encoded.data(), posting, last, last_enqueued));
  last = posting.sequence;
  last_enqueued = posting.enqueued;
  last_is_tombstone = posting.tombstone;
  total = total + Tally{posting.bytes, 1};
}

// Only the run's first posting depends on what comes before it.
void HistoryHead::Add(const PostingRun& run) {
  const Tally after = total + run.size;
  ByteReader reader(run.encoded());
  Posting posting;
  TakePosting(reader, posting);
  Add(posting);
  newest += reader.rest();
  last = run.last;
  last_enqueued = run.last_enqueued;
  last_is_tombstone = run.last_is_tombstone;
  total = after;
}

}  // namespace braid
