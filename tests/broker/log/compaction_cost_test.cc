// What compaction costs, and what it saves.
#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

using std::chrono::seconds;

// A megabyte of compacted rows.
void FillLargeTable(TableRig& rig) {
  rig.options.segment_bytes = 64 * kKiB;
  RequireOk(rig.Start());
  rig.Put(0, 1000, 1000);
  rig.Pass(seconds(10));  // Closes the last segment, so that all expire together.
  rig.Expire();
  REQUIRE(rig.log().bounds().compacted == 1000);
}

TEST_CASE("a small table shrinks to its rows within seconds") {
  TableRig rig;
  rig.hubs[kHub].retention = seconds(1);
  RequireOk(rig.Start());
  for (const int rows : {100, 100, 1}) {
    rig.Put(0, rows);
    for (int turn = 0; turn < 8; ++turn) rig.Pass(std::chrono::milliseconds(250));
    CHECK((Unwrap(ReadAll(rig.log(), 0)) == LiveRows(rig.written)));
  }
}

TEST_CASE("a table whose large rows were all deleted ends as one empty batch") {
  TableRig rig;
  FillLargeTable(rig);
  for (int from = 0; from < 1000; from += 100) {
    rig.Delete(from, from + 100);
    rig.Expire();
  }
  CHECK(rig.log().bounds().bytes == kStoredHeaderBytes);
  CHECK(rig.disk.Paths(".segment").size() == 2);
  CHECK(rig.disk.Paths(".index").size() == 2);
  rig.RequireRight();
}

TEST_CASE("a trickle of changes neither rewrites a large table nor piles up files") {
  TableRig rig;
  FillLargeTable(rig);
  rig.Restart(FakeDisk::Loss::kAll);
  const std::vector<std::string> before = rig.disk.Paths(".segment");
  for (int row = 0; row < 400; ++row) {
    if (row % 2 == 0) rig.Put(row, row + 1);
    if (row % 2 == 1) rig.Delete(row, row + 1);
    rig.Pass(seconds(30));
    REQUIRE(rig.disk.Paths(".segment").size() <= before.size() + 40);
    if (row % 150 == 0) rig.Restart(FakeDisk::Loss::kTorn);
  }
  CHECK(std::ranges::includes(rig.disk.Paths(".segment"), std::span(before).first(before.size() - 1)));
  rig.RequireRight();

  rig.Put(400, 600);  // Now half as many changes as rows are waiting.
  rig.Pass(seconds(10));
  rig.Expire();
  CHECK((Unwrap(ReadAll(rig.log(), 0)) == LiveRows(rig.written)));
}

TEST_CASE("steady updates bound both the log and the bytes written") {
  TableRig rig;
  rig.options.direct_bytes_min = 0;  // No journal, so a change is written once before compaction.
  FillLargeTable(rig);
  const std::uint64_t live = rig.log().bounds().bytes;
  rig.disk.bytes_written = 0;
  for (int round = 0; round < 400; ++round) {
    const int from = round * 370 % 1000;
    rig.Put(from, from + 10, 1000);
    rig.Expire(1);
    REQUIRE(rig.log().bounds().bytes <= live * 3 / 2 + 3 * live / 100);
    REQUIRE(rig.disk.Paths(".segment").size() <= 2 * 2 * live / rig.options.segment_bytes + 34);
  }
  CHECK(rig.disk.bytes_written <= 5 * 4 * live);
  rig.RequireRight();
}

TEST_CASE("rows that are only added are not rewritten again") {
  TableRig rig;
  FillLargeTable(rig);
  const std::vector<std::string> before = rig.disk.Paths(".segment");
  rig.Put(1000, 2000, 1000);
  rig.Pass(seconds(10));
  rig.Expire();
  CHECK(rig.log().bounds().compacted == 2000);
  CHECK(std::ranges::includes(rig.disk.Paths(".segment"), std::span(before).first(before.size() - 2)));
}

TEST_CASE("one batch with more rows than fit in memory takes several passes, and a restart loses none of them") {
  TableRig rig;
  rig.options.compaction_rows_max = 10;
  RequireOk(rig.Start());
  std::vector<StoredEvent> changes;
  changes.reserve(100);
  for (int i = 0; i < 100; ++i) changes.push_back({.key = std::to_string(i % 50), .deletes = i >= 50});
  rig.Write(changes);
  for (int turn = 0; turn < 11; ++turn) {
    REQUIRE(!Unwrap(ReadAll(rig.log(), 0)).empty());
    rig.Expire(1);
    rig.Restart(FakeDisk::Loss::kAll);
    rig.RequireRight();
  }
  CHECK(rig.log().bounds().bytes == kStoredHeaderBytes);
}

}  // namespace
}  // namespace braid::testing
