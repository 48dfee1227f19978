#include "broker/keys/postings.h"

#include "protocol/bytes.h"
#include "protocol/units.h"

namespace braid {
namespace {

constexpr std::size_t kPostingBytesMax = 10 + 10 + 5 + 5 + 5 + 4;

std::int64_t TakeSigned(ByteReader& reader) { return static_cast<std::int64_t>(reader.Varint()); }
std::uint32_t TakeSmall(ByteReader& reader) { return static_cast<std::uint32_t>(reader.Varint()); }

}  // namespace

std::optional<PostingList> DecodePostingList(std::string_view encoded) {
  ByteReader reader(encoded);
  PostingList list{.before = TakeTally(reader)};
  list.postings.reserve(kPostingsPerList);
  for (Posting posting; reader.ok() && !reader.finished();) {
    posting.sequence += TakeSigned(reader);
    posting.enqueued += std::chrono::microseconds(TakeSigned(reader));
    posting.offset = TakeSmall(reader);
    posting.size = TakeSmall(reader);
    const std::uint32_t overhead_and_tombstone = TakeSmall(reader);
    posting.bytes = posting.size - (overhead_and_tombstone / 2);
    posting.tombstone = overhead_and_tombstone % 2 == 1;
    posting.checksum = reader.Read<std::uint32_t>();
    list.postings.push_back(posting);
  }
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

// Sequences and times are differences from the posting before in the list.
void HistoryHead::Add(const Posting& posting) {
  const bool first_of_list = newest.empty();
  if (first_of_list) AppendTally(newest, total);
  if (total.events == 0) oldest = posting.sequence;
  std::array<char, kPostingBytesMax> encoded{};
  char* end = PutVarint(encoded.data(), posting.sequence - (first_of_list ? 0 : last));
  end = PutVarint(end, (posting.enqueued - (first_of_list ? Timestamp() : last_enqueued)).count());
  end = PutVarint(end, posting.offset);
  end = PutVarint(end, posting.size);
  end = PutVarint(end, ((posting.size - posting.bytes) * 2) + (posting.tombstone ? 1 : 0));
  StoreBigEndian(end, posting.checksum);
  newest.append(encoded.data(), end - encoded.data() + sizeof posting.checksum);
  last = posting.sequence;
  last_enqueued = posting.enqueued;
  last_is_tombstone = posting.tombstone;
  total = total + Tally{posting.bytes, 1};
}

}  // namespace braid
