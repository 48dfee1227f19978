// Histories and sizes of keys on a compacted or trimmed stream.
#include <random>

#include "tests/keys/key_rig.h"

namespace braid::testing {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

HubSettings CompactedStream() {
  return {.name = "latest",
          .partitions = 1,
          .retention = std::nullopt,
          .compact_after = seconds(30),
          .tombstone_retention = minutes(2)};
}

// What the log has, without what the compacted part only has yet to drop, and without its tombstones.
std::map<std::string, std::vector<QueriedEvent>> HistoriesIn(PartitionLog& log) {
  const LogBounds bounds = log.bounds();
  std::map<std::string, std::vector<QueriedEvent>> histories;
  for (const StoredEvent& event : Unwrap(ReadAll(log, bounds.first))) {
    const bool compacted = event.sequence < bounds.compacted;
    if (compacted) histories.erase(event.key);
    if (!compacted || !event.deletes) histories[event.key].push_back({event.enqueued, 0, event.sequence, event.body});
  }
  return histories;
}

void CheckHistoriesAndSizes(KeyRig& rig, std::mt19937& random) {
  auto histories = HistoriesIn(rig.logs.log());
  for (std::size_t size = 1; size < 12; ++size) {
    const KeyQuery query{.key = std::string(size, 'k'),
                         .descending = random() % 2 == 0,
                         .limit = static_cast<std::uint32_t>(1 + (random() % 200))};
    std::vector<QueriedEvent> found = rig.AllPages(query);
    if (query.descending) std::ranges::reverse(found);
    REQUIRE(found == (histories.contains(query.key) ? histories[query.key] : std::vector<QueriedEvent>()));
  }
  const LargestKeys largest = rig.Largest();
  REQUIRE(largest.keys.size() == histories.size());
  for (const MeasuredKey& each : largest.keys) {
    std::uint64_t bytes = 0;
    for (const QueriedEvent& event : histories[each.key]) bytes += each.key.size() + event.body.size();
    REQUIRE(std::pair(each.size.bytes, each.size.events) == std::pair(bytes, histories[each.key].size()));
  }
}

void SweepKeyStore(KeyRig& rig) {
  KeyDatabase& database = Unwrap(rig.hub->keys())->context().database;
  const KeyDatabase::Lease lease = Unwrap(database.Use());
  RequireOk(database.Flush());
  RequireOk(database.Compact(RangeWithPrefix(HubPrefix(kHub))));
}

TEST_CASE("a compacted stream's histories and sizes follow its log, through trims, sweeps and restarts") {
  std::mt19937 random(Seed());
  KeyRig rig(CompactedStream());
  rig.options.flush_interval = GENERATE(Duration(0), Duration(minutes(60)));
  RequireOk(rig.Start());
  for (int step = 0; step < 400; ++step) {
    CAPTURE(step);
    std::vector<KeyedEvent> events(1 + (random() % 30));
    for (KeyedEvent& event : events) {
      event.key = std::string(random() % (1 + (random() % (1 + (random() % 12)))), 'k');
      if (random() % 4 > 0) event.body = std::to_string(random());
    }
    Unwrap(rig.Finish(rig.StartAppend(0, KeyedBatch(events, {}, static_cast<Compression>(random() % 2)))));
    if (random() % 2 == 0) rig.Pass(seconds(random() % 20 == 0 ? 60 : 1));
    if (random() % 50 == 0)
      RequireOk(TrimTo(rig.logs.log(), std::max<Sequence>(rig.logs.log().bounds().next - 500, 0)));
    if (random() % 40 == 0) SweepKeyStore(rig);
    if (random() % 60 == 0) {
      random() % 2 == 0 ? rig.StopCleanly() : rig.Crash(FakeDisk::Loss::kTorn);
      RequireOk(rig.Start());
    }
    if (random() % 4 == 0) CheckHistoriesAndSizes(rig, random);
  }
  CHECK(rig.logs.log().bounds().compacted > 0);
  CHECK_FALSE(rig.Warned("rebuilding"));
}

TEST_CASE("the postings of events that were compacted away leave the key store") {
  KeyRig rig(CompactedStream());
  RequireOk(rig.Start());
  for (const char* key : {"busy", "deleted"}) Unwrap(rig.Send(std::vector<KeyedEvent>(1000, {key, "old"})));
  Unwrap(rig.Send({{"busy", "new"}, {"deleted", std::nullopt}}));
  for (int turn = 0; turn < 5; ++turn) rig.Pass(minutes(2));
  CHECK(rig.AllPages({.key = "busy"}).size() == 1);
  CHECK(Unwrap(rig.Page({.key = "busy"})).examined == 1);
  SweepKeyStore(rig);

  KeyDatabase& database = Unwrap(rig.hub->keys())->context().database;
  int entries = 0;
  RequireOk(database.Scan(RangeWithPrefix(HubPrefix(kHub)), ScanOrder::kBulk,
                          [&](auto /*name*/, auto /*value*/) { return ++entries > 0; }));
  CHECK(entries == 2);  // The partition's position, and the head of "busy".
  rig.StopCleanly();
  RequireOk(rig.Start());
  CHECK_FALSE(rig.Warned("rebuilding"));
}

TEST_CASE("a full key on a compacted stream can be deleted, and has room again once it is compacted") {
  HubSettings settings = CompactedStream();
  settings.key_bytes_max = 30;
  KeyRig rig(settings);
  RequireOk(rig.Start());
  for (const char* key : {"a", "b"}) Unwrap(rig.Send(std::vector<KeyedEvent>(3, {key, "123456789"})));
  CheckError(rig.Send({{"a", "x"}}).status(), ErrorCode::kEventsRefused, "maximum size");
  Unwrap(rig.Send({{"b", std::nullopt}}));
  rig.Pass(minutes(1));
  Unwrap(rig.Send({{"a", std::string(19, 'x')}, {"b", std::string(29, 'x')}}));
  CheckError(rig.Send({{"a", ""}}).status(), ErrorCode::kEventsRefused, "maximum size");
}

TEST_CASE("an event needs a key only while its stream is compacted, and compaction goes on without the index") {
  KeyRig rig(CompactedStream());
  RequireOk(rig.Start());
  CheckError(rig.Send({{"a", "1"}, {std::nullopt, "2"}}).status(), ErrorCode::kEventsRefused, "needs a key");
  Unwrap(rig.Send({{"", "1"}, {"", "2"}}));
  rig.hub->SetKeys(nullptr);
  rig.store->RemoveHub(kHub, Error(ErrorCode::kUnavailable, "the index is off"));
  rig.Pass(minutes(1));
  CHECK(Unwrap(ReadAll(rig.logs.log(), 0)).size() == 1);
  rig.settings().compact_after.reset();
  rig.hub->Configure(rig.settings());
  Unwrap(rig.Send({{std::nullopt, "3"}}));
}

}  // namespace
}  // namespace braid::testing
