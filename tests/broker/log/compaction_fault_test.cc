// Compaction beside damage, a full disk and crashes. power_cut_test.cc also has a table among its hubs.
#include <algorithm>
#include <random>
#include <set>

#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

using Loss = FakeDisk::Loss;

struct Salvage {
  std::vector<StoredEvent> events;
  std::set<Sequence> lost;
};

Salvage SalvageTable(PartitionLog& log) {
  Salvage salvage;
  for (Sequence from = 0; from < log.bounds().next;) {
    const absl::StatusOr<Buffer> batches = ReadOnce(log, from);
    if (batches.ok()) {
      std::ranges::copy(EventsIn(*batches), std::back_inserter(salvage.events));
      from = SequenceAfter(*batches);
      continue;
    }
    CheckError(batches.status(), ErrorCode::kDamaged);
    const Sequence resume = DetailsOf(batches.status()).resume.value_or(from);
    REQUIRE(resume > from);
    while (from < resume) salvage.lost.insert(from++);
  }
  return salvage;
}

// Compacted rows with gaps between them, and then changes to those rows, over several segments each.
void FillForSecondPass(TableRig& rig) {
  rig.options.segment_bytes = 4 * kKiB;
  RequireOk(rig.Start());
  rig.Put(0, 60);
  for (int row = 0; row < 60; row += 3) rig.Put(row, row + 1);
  rig.Expire();
  rig.Put(10, 40);
  rig.Delete(0, 20);
  rig.Delete(50, 60);
  rig.Put(60, 70);
}

TEST_CASE("compaction leaves damage where it is, and neither loses nor revives a row because of it") {
  std::mt19937 random(Seed());
  for (int round = 0; round < 40; ++round) {
    TableRig rig;
    FillForSecondPass(rig);
    rig.StopCleanly();
    const std::vector<std::string> paths = rig.disk.Paths(".segment");
    const std::string& path = paths[random() % (paths.size() - 1)];
    const std::string whole = rig.disk.Contents(path);
    std::string damaged = whole;
    const std::size_t position = random() % whole.size();
    CAPTURE(round, path, position);
    damaged[position] ^= 0x10;
    if (round % 4 == 0) damaged.resize(position);
    rig.disk.Overwrite(path, damaged);
    if (round % 3 == 0) RequireOk(rig.disk.Remove(path.substr(0, path.rfind('.')) + ".index"));
    RequireOk(rig.Start());
    const Salvage before = SalvageTable(rig.log());
    REQUIRE(!before.lost.empty());

    rig.Expire();
    const Salvage after = SalvageTable(rig.log());
    CHECK(rig.disk.Contents(path) == damaged);
    CHECK(after.lost == before.lost);
    CHECK((LiveRows(after.events) == LiveRows(before.events)));
    CHECK(rig.log().bounds().compacted == rig.log().bounds().next);

    // Once the file is restored, later passes must not drop the deletes of rows that it still holds.
    rig.StopCleanly();
    rig.disk.Overwrite(path, whole);
    RequireOk(rig.disk.Remove(path.substr(0, path.rfind('.')) + ".index"));
    RequireOk(rig.Start());
    rig.Put(100, 110);
    rig.Expire();
    rig.RequireRight();
  }
}

TEST_CASE("a table's lost segment is damage, even if it was the first") {
  const std::size_t which = GENERATE(0, 1);
  TableRig rig;
  FillForSecondPass(rig);
  rig.StopCleanly();
  RequireOk(rig.disk.Remove(rig.disk.Paths(".segment").at(which)));
  RequireOk(rig.Start());
  const std::set<Sequence> lost = SalvageTable(rig.log()).lost;
  CHECK(!lost.empty());
  rig.Expire();
  CHECK(rig.log().bounds().first == 0);
  CHECK(SalvageTable(rig.log()).lost == lost);
}

TEST_CASE("a full disk pauses compaction with one warning") {
  TableRig rig;
  FillForSecondPass(rig);
  const LogBounds before = rig.log().bounds();
  const std::uint64_t capacity = std::exchange(rig.disk.capacity, 0);
  rig.Expire();
  CHECK(rig.log().bounds().compacted == before.compacted);
  CHECK(std::ranges::count_if(rig.warnings, [](const std::string& warning) {
          return warning.starts_with("compaction of partition 0 of hub 'rows' is paused: the disk is full");
        }) == 1);
  rig.RequireRight();
  rig.disk.capacity = capacity;
  rig.Expire();
  CHECK((Unwrap(ReadAll(rig.log(), 0)) == LiveRows(rig.written)));
}

// The steps that the second pass takes, with the upkeep around it.
int StepsOfSecondPass() {
  TableRig rig;
  FillForSecondPass(rig);
  const int before = rig.disk.steps();
  rig.Expire();
  return rig.disk.steps() - before;
}

void RequireCompactsInTheEnd(TableRig& rig) {
  rig.RequireRight();
  rig.Expire();
  REQUIRE((Unwrap(ReadAll(rig.log(), 0)) == LiveRows(rig.written)));
  REQUIRE(!rig.Warned("damaged"));
}

TEST_CASE("a pass can be cut at any step, and so can the start after it") {
  const Loss loss = GENERATE(Loss::kAll, Loss::kTorn, Loss::kNone);
  const int steps = StepsOfSecondPass();
  for (int attempt = 0; attempt < steps * 4; ++attempt) {
    CAPTURE(loss, attempt);
    TableRig rig(Seed() + attempt);
    FillForSecondPass(rig);
    rig.disk.CutPowerAfter(attempt / 4);
    rig.Expire();
    const Sequence compacted = rig.log().bounds().compacted;
    rig.Crash(loss);
    rig.disk.CutPowerAfter(2 + attempt % 4 * 2);
    rig.Start().IgnoreError();
    rig.Restart(Loss::kTorn);
    REQUIRE(rig.log().bounds().compacted >= compacted);
    REQUIRE(rig.disk.Paths(".partial").empty());
    RequireCompactsInTheEnd(rig);
  }
}

// Only the order of a few steps is at stake, so each is tried with many tears.
TEST_CASE("a start after a kill makes a new segment's name durable before it removes the old ones") {
  for (int attempt = 0; attempt < 60; ++attempt) {
    CAPTURE(attempt);
    TableRig rig(Seed() + attempt);
    FillForSecondPass(rig);
    rig.disk.before_sync = [&](const std::string& path) {
      if (path.ends_with(".partial") && !rig.disk.dead()) rig.disk.CutPowerAfter(2);  // The sync, and the rename.
    };
    rig.Expire();
    rig.Crash(Loss::kNone);
    rig.disk.before_sync = [&](const std::string& path) {
      if (path == "1/") rig.disk.CutPowerAfter(0);
    };
    REQUIRE(!rig.Start().ok());
    rig.disk.before_sync = [](const std::string&) {};
    rig.Restart(Loss::kTorn);
    rig.RequireRight();
  }
}

TEST_CASE("a pass survives the failure of any one step") {
  const ErrorCode failure = GENERATE(ErrorCode::kDiskFull, ErrorCode::kStorageFailed);
  const int steps = StepsOfSecondPass();
  for (int step = SweepStart(); step < steps; step += kSweepStride) {
    CAPTURE(failure, step);
    TableRig rig(Seed() + step);
    FillForSecondPass(rig);
    rig.disk.FailAfter(step, failure);
    rig.Expire();
    if (rig.store->health().ok()) RequireCompactsInTheEnd(rig);
    rig.RequireRight();
    rig.Restart(Loss::kTorn);
    RequireCompactsInTheEnd(rig);
  }
}

}  // namespace
}  // namespace braid::testing
