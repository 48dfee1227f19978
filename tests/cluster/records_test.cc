#include "broker/cluster/bucket/log_records.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

template <typename T>
T AnyNumber() {
  return *rc::gen::arbitrary<T>();
}

Extent AnyExtent() {
  return {.first = AnyNumber<Sequence>(),
          .next = AnyNumber<Sequence>(),
          .object = {AnyNumber<SessionId>(), AnyNumber<std::uint64_t>()},
          .offset = AnyNumber<std::uint32_t>(),
          .size = AnyNumber<std::uint32_t>(),
          .records = AnyNumber<std::uint64_t>(),
          .latest_created = FromMicroseconds(AnyNumber<std::int64_t>())};
}

CommitRecord AnyCommit() {
  CommitRecord record{.folded = AnyNumber<bool>()};
  record.entries.resize(*rc::gen::inRange(0, 4));
  for (CommitEntry& entry : record.entries) {
    entry.name = {HubId{AnyNumber<std::uint64_t>()}, AnyNumber<PartitionId>()};
    entry.extents = {AnyExtent(), AnyExtent()};
  }
  return record;
}

}  // namespace

TEST_CASE("a commit record reads back as it was, and no part of one reads at all") {
  rc::prop("", [] {
    const CommitRecord record = AnyCommit();
    const std::string bytes = EncodeRecord(record);
    const CommitRecord read = DecodeRecord<CommitRecord>("a", bytes).value();
    RC_ASSERT(EncodeRecord(read) == bytes);
    for (std::size_t i = 0; i < record.entries.size(); ++i) {
      RC_ASSERT(read.entries.at(i).extents.back().object == record.entries[i].extents.back().object);
      RC_ASSERT(read.entries.at(i).extents.back().latest_created == record.entries[i].extents.back().latest_created);
    }
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      RC_ASSERT(CodeOf(DecodeRecord<CommitRecord>("a", bytes.substr(0, size)).status()) == ErrorCode::kDamaged);
    }
  });
}

TEST_CASE("a record that claims more than it holds, or is of a later format, is refused by name") {
  const std::string endless = std::string("\1\0", 2) + std::string(8, '\xff') + '\x7f';
  CheckError(DecodeRecord<CommitRecord>("commit/a", endless).status(), ErrorCode::kDamaged, "commit/a");
  std::string later = EncodeRecord(StartRecord{7, 8});
  ++later.front();
  CheckError(DecodeRecord<StartRecord>("start/a", later).status(), ErrorCode::kUnsupported, "'start/a' has format 2");
}

TEST_CASE("only a name that braid would give is taken for one of its objects") {
  rc::prop("", [](SessionId session, std::uint64_t number, char other) {
    const ObjectId id{session & INT64_MAX, number};
    std::string name = id.Name();
    RC_ASSERT(ObjectId::FromName(name) == id);
    name[*rc::gen::inRange<std::size_t>(0, name.size())] = other;
    const std::optional<ObjectId> read = ObjectId::FromName(name);
    RC_ASSERT(!read || read->Name() == name);
  });
}

}  // namespace braid::testing
