// Compaction of a stream, where it differs from a table's.
#include <random>

#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

using Loss = FakeDisk::Loss;
using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

class StreamRig : public TableRig {
 public:
  explicit StreamRig(std::uint32_t seed = Seed()) : TableRig(seed) {
    settings() = {.name = "latest", .partitions = 1, .retention = std::nullopt, .compact_after = Duration(0)};
  }

  HubSettings& settings() { return hubs[kHub]; }
  void Configure() { store->UpdateHub(kHub, settings()); }
  std::vector<StoredEvent> Kept() { return Unwrap(ReadAll(log(), log().bounds().first)); }
  std::vector<Sequence> KeptSequences() {
    std::vector<Sequence> sequences;
    for (const StoredEvent& event : Kept()) sequences.push_back(event.sequence);
    return sequences;
  }
};

TEST_CASE("a compacted stream keeps each key's newest event, an empty key's too, and those without a key") {
  StreamRig rig;
  rig.settings().compact_after.reset();
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"no key", "nor here"})));
  rig.Write({{.body = "1", .key = "a", .sort_key = "only a property"}, {.body = "2", .key = ""}});
  rig.Write({{.body = "", .key = "a"}, {.body = "4", .key = ""}});
  rig.Expire();
  CHECK(rig.Kept().size() == 6);

  rig.settings().compact_after = Duration(0);
  rig.Configure();
  rig.Pass(seconds(1));
  rig.Pass(seconds(1));
  CHECK(rig.KeptSequences() == std::vector<Sequence>{0, 1, 4, 5});

  rig.settings().compact_after.reset();
  rig.Configure();
  rig.Write({{.body = "5", .key = "a"}});
  rig.Restart(Loss::kAll);
  rig.Expire();
  CHECK(rig.KeptSequences() == std::vector<Sequence>{0, 1, 4, 5, 6});
}

TEST_CASE("a tombstone stays for its retention after it has done its work, and then a quiet partition rests") {
  StreamRig rig;
  rig.settings().compact_after = hours(5);
  rig.settings().tombstone_retention = hours(1);
  RequireOk(rig.Start());
  rig.Put(0, 2);
  rig.Delete(0, 1);
  rig.Pass(hours(4));
  rig.Pass(seconds(1));
  CHECK(rig.Kept().size() == 3);
  rig.Pass(hours(1));
  CHECK(rig.KeptSequences() == std::vector<Sequence>{1, 2});
  if (GENERATE(false, true)) rig.Restart(Loss::kAll);
  rig.Pass(minutes(59));
  CHECK(rig.KeptSequences() == std::vector<Sequence>{1, 2});
  rig.Pass(minutes(1));
  CHECK(rig.KeptSequences() == std::vector<Sequence>{1});

  const auto before = std::pair(rig.disk.steps(), rig.disk.bytes_read);
  for (int turn = 0; turn < 10; ++turn) rig.Pass(hours(2));
  CHECK(std::pair(rig.disk.steps(), rig.disk.bytes_read) == before);
}

TEST_CASE("a trickle of events into a stream that is compacted at once leaves few segments") {
  StreamRig rig;
  rig.options.segment_bytes = 16 * kMiB;
  RequireOk(rig.Start());
  rig.Put(0, 500, 1000);
  for (int i = 0; i < 400; ++i) {
    rig.Put(i % 7, (i % 7) + 1, 10);
    rig.Pass(seconds(10));
    REQUIRE(rig.disk.Paths(".segment").size() < 45);
  }
  CHECK(rig.Kept().size() < 600);
  rig.RequireRight();
}

TEST_CASE("retention still removes a compacted stream's old keys while new ones arrive") {
  StreamRig rig;
  rig.options.segment_bytes = kMiB;
  const bool by_size = GENERATE(false, true);
  if (by_size) rig.settings().retention_bytes = 100'000;
  if (!by_size) rig.settings().retention = seconds(2000);
  RequireOk(rig.Start());
  for (int key = 0; key < 600; ++key) {
    rig.Put(key, key + 1, 1000);
    rig.Put(key, key + 1, 1000);
    rig.Pass(seconds(20));
    if (key % 100 == 50) rig.Restart(Loss::kTorn);
  }
  rig.Expire(2);
  const std::size_t keys = LiveRows(rig.Kept()).size();
  CHECK((keys > 45 && keys < 130));
  CHECK(rig.Kept().size() < 2 * keys);
  CHECK_FALSE(rig.Warned("damaged"));
}

// Until the disk fails. Gives the last trim that was answered.
Sequence WriteTrimAndCompact(StreamRig& rig, std::mt19937 random) {
  Sequence trimmed = 0;
  for (int round = 0; round < 60 && !rig.disk.dead(); ++round) {
    std::vector<StoredEvent> changes(1 + (random() % 4));
    for (StoredEvent& change : changes) {
      change = {.sequence = std::ssize(rig.written), .enqueued = rig.now, .key = std::to_string(random() % 15)};
      change.deletes = random() % 3 == 0;
      if (!change.deletes) change.body = fmt::format("{:300}", random());
      rig.written.push_back(change);
    }
    if (!rig.Append(BatchOfChanges(changes)).ok()) break;
    if (const Sequence first = rig.log().bounds().next / 3; round % 20 == 19 && TrimTo(rig.log(), first).ok()) {
      trimmed = first;
    }
    rig.Pass(seconds(random() % 8));
  }
  return trimmed;
}

TEST_CASE("a compacted stream replays to its newest events after a power cut at any step") {
  const Loss loss = GENERATE(Loss::kAll, Loss::kTorn, Loss::kNone);
  for (int step = SweepStart(), cut = 1; cut != 0; step += kSweepStride) {
    CAPTURE(loss, step);
    StreamRig rig(Seed() + step);
    rig.settings().tombstone_retention = seconds(15);
    rig.options.segment_bytes = 2 * kKiB;
    rig.options.compaction_rows_max = 8;
    RequireOk(rig.Start());
    rig.disk.CutPowerAfter(step);
    const Sequence trimmed = WriteTrimAndCompact(rig, std::mt19937(Seed()));
    cut = rig.disk.dead() ? 1 : 0;
    const Sequence acknowledged = rig.log().bounds().next;
    rig.Restart(loss);

    const LogBounds bounds = rig.log().bounds();
    REQUIRE((bounds.first >= trimmed && bounds.next >= acknowledged));
    const std::vector<StoredEvent> live =
        LiveRows({rig.written.begin() + bounds.first, rig.written.begin() + bounds.next});
    REQUIRE((LiveRows(rig.Kept()) == live));
    rig.Expire(30);
    REQUIRE((rig.Kept() == live));
    REQUIRE_FALSE(rig.Warned("damaged"));
  }
}

}  // namespace
}  // namespace braid::testing
