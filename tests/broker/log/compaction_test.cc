// What compaction keeps.
#include <algorithm>
#include <random>

#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

using Loss = FakeDisk::Loss;
using std::chrono::seconds;

// Keys and sort keys that would be confused if they were only joined.
std::vector<StoredEvent> RandomChanges(std::mt19937& random) {
  std::vector<StoredEvent> changes(1 + random() % 6);
  for (StoredEvent& change : changes) {
    change.key = std::string(random() % 12, 'k');
    change.sort_key = std::string(random() % 8, 'k');
    change.deletes = random() % 4 == 0;
    if (!change.deletes && random() % 10 > 0) change.body = fmt::format("{:{}}", random(), 1 + random() % 400);
  }
  return changes;
}

void RestartWithoutSomeIndexes(TableRig& rig, std::mt19937& random) {
  rig.Crash(Loss::kTorn);
  for (const std::string& path : rig.disk.Paths(".index")) {
    if (random() % 2 == 0) RequireOk(rig.disk.Remove(path));
  }
  RequireOk(rig.Start());
}

// A read from any sequence, and a seek to any time, give a tail of the whole.
void CheckTails(TableRig& rig, std::mt19937& random) {
  const std::vector<StoredEvent> all = Unwrap(ReadAll(rig.log(), 0));
  rig.disk.cached = random() % 2 == 0;
  const StoredEvent& target = rig.written[random() % rig.written.size()];
  const auto from_sequence = std::ranges::lower_bound(all, target.sequence, {}, &StoredEvent::sequence);
  REQUIRE((Unwrap(ReadAll(rig.log(), target.sequence, random() % 3000)) == std::vector(from_sequence, all.end())));
  const auto from_time = std::ranges::lower_bound(all, target.enqueued, {}, &StoredEvent::enqueued);
  REQUIRE((Unwrap(ReadAll(rig.log(), SeekTo(rig.log(), target.enqueued))) == std::vector(from_time, all.end())));
}

TEST_CASE("a table replays to its rows, through compactions, holds, restarts and lost indexes") {
  std::mt19937 random(Seed());
  TableRig rig;
  rig.options.segment_bytes = 4 * kKiB;
  rig.options.index_interval_bytes = 300;
  rig.options.compaction_rows_max = GENERATE(5, 1000);
  RequireOk(rig.Start());
  Sequence hold = INT64_MAX;
  for (int step = 0; step < 600; ++step) {
    CAPTURE(step);
    const Sequence before = rig.log().bounds().compacted;
    rig.Write(RandomChanges(random), static_cast<Compression>(random() % 5));
    if (random() % 30 == 0) hold = random() % 2 == 0 ? INT64_MAX : static_cast<Sequence>(random() % rig.written.size());
    if (random() % 40 == 0) RestartWithoutSomeIndexes(rig, random);
    rig.log().HoldCompaction(hold);
    rig.Pass(seconds(random() % 20 == 0 ? 90 : random() % 4));

    const Sequence compacted = rig.log().bounds().compacted;
    REQUIRE((before <= compacted && compacted <= std::max(before, hold)));
    if (compacted > 0) REQUIRE(rig.written[compacted - 1].enqueued <= rig.now - seconds(60));
    if (step % 5 > 0) continue;
    rig.RequireRight();
    CheckTails(rig, random);
  }

  rig.log().HoldCompaction(INT64_MAX);
  rig.Expire(500);
  CHECK((Unwrap(ReadAll(rig.log(), 0)) == LiveRows(rig.written)));
  std::uint64_t on_disk = 0;
  for (const std::string& path : rig.disk.Paths(".segment")) on_disk += rig.disk.Contents(path).size();
  CHECK(rig.log().bounds().bytes == on_disk);
  CHECK_FALSE(rig.Warned("damaged"));
  CHECK_FALSE(rig.Warned("paused"));
}

TEST_CASE("a batch keeps its place and codec, and its bytes too if it loses nothing") {
  const auto codec = static_cast<Compression>(GENERATE(0, 1, 2, 3, 4));
  const std::string body(500, 'x');
  TableRig rig;
  RequireOk(rig.Start());
  rig.Write({{.body = body, .key = "a"}, {.body = body, .key = "b"}, {.body = body, .key = "c"}}, codec);
  rig.Write({{.body = body, .key = "a"}, {.body = body, .key = "c"}}, codec);
  const Buffer untouched = Unwrap(ReadOnce(rig.log(), 3));
  rig.Expire();

  const Buffer thinned = Unwrap(ReadOnce(rig.log(), 0, 1));
  const BatchHeader header = StoredBatch(thinned.data()).header();
  CHECK(std::tuple(header.first(), header.span(), header.count()) == std::tuple(0, 3, 1));
  CHECK(header.compression() == codec);
  const Buffer copied = Unwrap(ReadOnce(rig.log(), 3));
  CHECK(StoredBatch(copied.data()).record_batch() == StoredBatch(untouched.data()).record_batch());
}

TEST_CASE("events without a key are not rows, and all stay") {
  TableRig rig;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"one", "two"})));
  rig.Expire();
  CHECK(rig.log().bounds().compacted == 2);
  CHECK(Unwrap(ReadAll(rig.log(), 0)).size() == 2);
}

TEST_CASE("a retry is recognised after its batch was compacted away") {
  TableRig rig;
  RequireOk(rig.Start());
  const auto put = [&] { return Unwrap(rig.Append(BatchOfChanges({{.body = "row", .key = "a"}}, {7, 0, 0}))).first; };
  REQUIRE(put() == 0);
  Unwrap(rig.Append(BatchOfChanges({{.key = "a", .deletes = true}})));
  rig.Expire();
  rig.Restart(Loss::kAll);
  REQUIRE(Unwrap(ReadAll(rig.log(), 0)).empty());
  CHECK(put() == 0);
  CHECK(rig.log().bounds().next == 2);
}

TEST_CASE("a table's limit in bytes is for its changes, not for its rows") {
  TableRig rig;
  rig.hubs[kHub].retention.reset();
  rig.hubs[kHub].retention_bytes = 40 * kKiB;
  RequireOk(rig.Start());
  for (int round = 0; round < 6; ++round) {
    rig.Put(0, 300);
    rig.Expire();
    std::uint64_t as_written = 0;
    for (Sequence from = rig.log().bounds().compacted; from < rig.log().bounds().next;) {
      const Buffer batches = Unwrap(ReadOnce(rig.log(), from));
      as_written += batches.size();
      from = SequenceAfter(batches);
    }
    CHECK(as_written >= 40 * kKiB);
    CHECK(as_written <= 50 * kKiB);
  }
  rig.RequireRight();
}

TEST_CASE("a read or a seek whose segment is replaced under it is answered from the new one") {
  const bool seeking = GENERATE(false, true);
  TableRig rig;
  rig.options.open_files_max = 1;
  RequireOk(rig.Start());
  for (int round = 0; round < 10; ++round) rig.Put(0, 10);
  bool replaced = false;
  rig.disk.before_open = [&](const std::string& path) {
    if (path.ends_with(".segment") && !std::exchange(replaced, true)) rig.Expire();
  };
  const Sequence from = seeking ? SeekTo(rig.log(), rig.now) : 0;
  CHECK((Unwrap(ReadAll(rig.log(), from)) == LiveRows(rig.written)));
  CHECK(rig.warnings.empty());
}

TEST_CASE("a hold that comes during a pass keeps it from changing anything, even after a power cut") {
  const std::string moment = GENERATE(".index", ".partial", "renamed");
  CAPTURE(moment);
  TableRig rig;
  RequireOk(rig.Start());
  rig.Put(0, 10);
  rig.Delete(0, 10);
  bool written = false;
  rig.disk.before_sync = [&](const std::string& path) {
    if (path.ends_with(moment) || written) rig.log().HoldCompaction(0);
    written = written || path.ends_with(".partial");
  };
  rig.Expire();
  CHECK(written == (moment != ".index"));
  CHECK((Unwrap(ReadAll(rig.log(), 0)) == rig.written));
  rig.disk.before_sync = [](const std::string&) {};
  rig.Restart(Loss::kAll);
  CHECK(rig.log().bounds().compacted == 0);
  CHECK(rig.warnings.empty());
}

}  // namespace
}  // namespace braid::testing
