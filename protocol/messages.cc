#include "protocol/messages.h"

#include <array>

#include "protocol/bytes.h"
#include "protocol/error.h"
#include "protocol/units.h"

namespace braid {
namespace {

constexpr std::uint8_t kOldestUnansweredFlag = 1;

template <std::integral T>
void PutInteger(OutgoingBytes& out, auto value) {
  std::array<char, sizeof(T)> bytes{};
  StoreBigEndian(bytes.data(), static_cast<T>(value));
  out.Append(std::string_view(bytes.data(), bytes.size()));
}

void PutCount(OutgoingBytes& out, std::size_t count) {
  BRAID_CHECK(count <= UINT16_MAX);
  PutInteger<std::uint16_t>(out, count);
}

void PutSized(OutgoingBytes& out, const Buffer& bytes) {
  PutInteger<std::uint32_t>(out, bytes.size());
  out.Append(bytes);
}

// Writes the status, and the error if there is one. True if the result itself should follow.
bool PutStatus(OutgoingBytes& out, const absl::Status& status) {
  PutInteger<std::uint16_t>(out, CodeOf(status));
  if (!status.ok()) PutSized(out, Buffer::CopyOf(EncodeError(status)));
  return status.ok();
}

Buffer TakeSized(ByteReader& reader, const Buffer& body) {
  const std::string_view bytes = reader.Bytes(reader.Read<std::uint32_t>());
  return reader.ok() ? body.Slice(bytes) : Buffer();
}

absl::Status TakeStatus(ByteReader& reader, const Buffer& body) {
  if (reader.Read<std::uint16_t>() == 0) return absl::OkStatus();
  return DecodeError(TakeSized(reader, body).view());
}

// Reads a count and that many entries, which must end the body.
template <typename Entry, typename TakeEntry>
absl::StatusOr<std::vector<Entry>> TakeEntries(ByteReader& reader, std::string_view what, TakeEntry take_entry) {
  std::vector<Entry> entries;
  for (auto count = reader.Read<std::uint16_t>(); count > 0 && reader.ok(); --count) entries.push_back(take_entry());
  if (!reader.ok()) return Error(ErrorCode::kMalformed, "the {} ends before its last field", what);
  if (!reader.finished()) {
    return Error(ErrorCode::kMalformed, "the {} has {} bytes after its last field", what, reader.rest().size());
  }
  return entries;
}

}  // namespace

OutgoingBytes Encode(const ProduceRequest& request) {
  OutgoingBytes out;
  PutInteger<std::uint64_t>(out, request.hub);
  PutCount(out, request.entries.size());
  for (const ProduceEntry& entry : request.entries) {
    PutInteger<std::uint32_t>(out, entry.partition);
    PutInteger<std::uint8_t>(out, entry.oldest_unanswered ? kOldestUnansweredFlag : 0);
    PutSized(out, entry.batch);
  }
  return out;
}

absl::StatusOr<ProduceRequest> DecodeProduceRequest(const Buffer& body) {
  ByteReader reader(body.view());
  ProduceRequest request{.hub = HubId{reader.Read<std::uint64_t>()}};
  const auto take = [&] {
    return ProduceEntry{reader.Read<std::uint32_t>(), (reader.Read<std::uint8_t>() & kOldestUnansweredFlag) != 0,
                        TakeSized(reader, body)};
  };
  BRAID_ASSIGN_OR_RETURN(request.entries, TakeEntries<ProduceEntry>(reader, "produce request", take));
  return request;
}

OutgoingBytes Encode(const ProduceReply& reply) {
  OutgoingBytes out;
  PutCount(out, reply.size());
  for (const absl::StatusOr<Appended>& result : reply) {
    if (!PutStatus(out, result.status())) continue;
    PutInteger<std::int64_t>(out, result->first);
    PutInteger<std::int64_t>(out, Microseconds(result->enqueued));
  }
  return out;
}

absl::StatusOr<ProduceReply> DecodeProduceReply(const Buffer& body) {
  ByteReader reader(body.view());
  return TakeEntries<absl::StatusOr<Appended>>(reader, "produce reply", [&]() -> absl::StatusOr<Appended> {
    BRAID_RETURN_IF_ERROR(TakeStatus(reader, body));
    return Appended{reader.Read<Sequence>(), FromMicroseconds(reader.Read<std::int64_t>())};
  });
}

OutgoingBytes Encode(const FetchRequest& request) {
  OutgoingBytes out;
  PutInteger<std::uint64_t>(out, request.hub);
  PutInteger<std::uint32_t>(out, request.wait.count());
  PutInteger<std::uint32_t>(out, request.bytes_max);
  PutCount(out, request.entries.size());
  for (const FetchEntry& entry : request.entries) {
    PutInteger<std::uint32_t>(out, entry.partition);
    PutInteger<std::int64_t>(out, entry.from);
  }
  return out;
}

absl::StatusOr<FetchRequest> DecodeFetchRequest(const Buffer& body) {
  ByteReader reader(body.view());
  FetchRequest request{.hub = HubId{reader.Read<std::uint64_t>()},
                       .wait = Duration(reader.Read<std::uint32_t>()),
                       .bytes_max = reader.Read<std::uint32_t>()};
  const auto take = [&] { return FetchEntry{reader.Read<std::uint32_t>(), reader.Read<Sequence>()}; };
  BRAID_ASSIGN_OR_RETURN(request.entries, TakeEntries<FetchEntry>(reader, "fetch request", take));
  return request;
}

OutgoingBytes Encode(const FetchReply& reply) {
  OutgoingBytes out;
  PutCount(out, reply.size());
  for (const Fetched& fetched : reply) {
    PutInteger<std::uint32_t>(out, fetched.partition);
    PutInteger<std::int64_t>(out, fetched.next);
    if (PutStatus(out, fetched.batches.status())) PutSized(out, *fetched.batches);
  }
  return out;
}

absl::StatusOr<FetchReply> DecodeFetchReply(const Buffer& body) {
  ByteReader reader(body.view());
  const auto take_batches = [&]() -> absl::StatusOr<Buffer> {
    BRAID_RETURN_IF_ERROR(TakeStatus(reader, body));
    return TakeSized(reader, body);
  };
  return TakeEntries<Fetched>(reader, "fetch reply", [&] {
    return Fetched{reader.Read<std::uint32_t>(), reader.Read<Sequence>(), take_batches()};
  });
}

}  // namespace braid
