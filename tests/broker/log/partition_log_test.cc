#include <algorithm>
#include <random>

#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

struct CountingWaiter final : LogWaiter {
  void Wake() override { ++wakes; }
  int wakes = 0;
};

TEST_CASE("reads and seeks agree with a list, through restarts, lost indexes and a clock that jumps") {
  std::mt19937 random(Seed());
  LogRig rig;
  RequireOk(rig.Start());
  std::vector<StoredEvent> model;
  for (int step = 0; step < 1500; ++step) {
    rig.now += std::chrono::microseconds(static_cast<int>(random() % 2000) - 600);
    std::vector<std::string> bodies(1 + random() % 4);
    for (std::string& body : bodies) body = fmt::format("{:{}}", random(), 1 + random() % (step % 50 == 0 ? 5000 : 90));
    const Appended where = Unwrap(rig.Append(BatchOf(bodies)));
    REQUIRE(where.first == std::ssize(model));
    if (!model.empty()) REQUIRE(where.enqueued >= model.back().enqueued);
    for (const std::string& body : bodies) model.push_back({std::ssize(model), where.enqueued, body});

    if (random() % 10 == 0) rig.store->Maintain();
    if (random() % 100 == 0) {
      rig.Crash(FakeDisk::Loss::kTorn);
      for (const std::string& path : rig.disk.Paths(".index")) {
        if (random() % 2 == 0) RequireOk(rig.disk.Remove(path));
      }
      RequireOk(rig.Start());
    }

    rig.disk.cached = random() % 2 == 0;
    const auto from =
        static_cast<Sequence>(model.size() - 1 - random() % (step % 2 == 0 ? model.size() : bodies.size()));
    const std::size_t bytes_max = random() % 4000;
    const Buffer batches = Unwrap(ReadOnce(rig.log(), from, bytes_max));
    const StoredBatch first(batches.data());
    REQUIRE((first.header().first() <= from && from < first.header().next()));
    REQUIRE((batches.size() <= bytes_max || batches.size() == first.size()));
    Sequence expected = first.header().first();
    for (const StoredEvent& event : EventsIn(batches)) {
      REQUIRE((event.sequence == expected && event.body == model[expected].body));
      REQUIRE(event.enqueued == model[expected++].enqueued);
    }

    const Timestamp time = model[from].enqueued + std::chrono::microseconds(static_cast<int>(random() % 3) - 1);
    REQUIRE(SeekTo(rig.log(), time) ==
            std::ranges::lower_bound(model, time, {}, &StoredEvent::enqueued) - model.begin());
  }
  CHECK(Unwrap(ReadAll(rig.log(), 0)).size() == model.size());
  CHECK(SeekTo(rig.log(), Timestamp()) == 0);
}

TEST_CASE("an event is invisible until it is committed, and then wakes its waiters once") {
  LogRig rig;
  RequireOk(rig.Start());
  const auto waiter = std::make_shared<CountingWaiter>();
  const auto gone = std::make_shared<CountingWaiter>();
  REQUIRE(rig.log().Wait(0, waiter));
  REQUIRE(rig.log().Wait(0, gone));
  rig.log().StopWaiting(gone.get());
  rig.log().Append({BatchOf({"a"})}, [](const auto&) {});
  CHECK(Unwrap(ReadOnce(rig.log(), 0)).empty());
  CHECK(waiter->wakes == 0);

  Unwrap(rig.Append(BatchOf({"b"})));
  Unwrap(rig.Append(BatchOf({"c"})));
  CHECK(waiter->wakes == 1);
  CHECK(gone->wakes == 0);
  CHECK_FALSE(rig.log().Wait(0, waiter));
  CheckError(ReadOnce(rig.log(), 4).status(), ErrorCode::kPositionAhead, "from 0 to 3");
}

TEST_CASE("small writes to many partitions share one sync") {
  LogRig rig;
  rig.hubs[kHub].partitions = 32;
  rig.options.open_files_max = 64;
  rig.options.journal_bytes = kMiB;
  RequireOk(rig.Start());
  std::vector<std::string> synced;
  rig.disk.skip_sync = [&](const std::string& path) { return synced.emplace_back(path).empty(); };
  int answered = 0;
  for (PartitionId id = 0; id < 32; ++id) {
    rig.log(id).Append({BatchOf({"x"})}, [&](const auto& result) { answered += result.ok() ? 1 : 0; });
  }
  REQUIRE(rig.store->CommitRound());
  CHECK(answered == 32);
  CHECK(synced == std::vector<std::string>{"1/", "a.journal"});
}

TEST_CASE("a start reads only what was written since the last mark") {
  LogRig rig;
  RequireOk(rig.Start());
  for (int i = 0; i < 1000; ++i) Unwrap(rig.Append(BatchOf({std::string(1000, 'x')})));
  rig.Crash(FakeDisk::Loss::kAll);
  rig.disk.bytes_read = 0;
  RequireOk(rig.Start());
  CHECK(rig.log().bounds().next == 1000);

  Unwrap(rig.Append(BatchOf({"one more"})));
  rig.Crash(FakeDisk::Loss::kNone);
  rig.disk.bytes_read = 0;
  RequireOk(rig.Start());
  CHECK(rig.disk.bytes_read < rig.options.journal_bytes + 2 * rig.options.segment_bytes);
}

TEST_CASE("a full disk refuses writes, serves reads and retries, and recovers") {
  LogRig rig;
  rig.options.disk_reserve = 100 * kKiB;
  rig.disk.capacity = 300 * kKiB;
  RequireOk(rig.Start());
  const auto numbered = [](std::int32_t number) { return BatchOf({std::string(3000, 'x')}, {7, 0, number}); };
  std::int32_t stored = 0;
  while (rig.Append(numbered(stored)).ok()) ++stored;
  CheckError(rig.Append(numbered(stored)).status(), ErrorCode::kDiskFull, "storage.disk_reserve");
  CHECK(Unwrap(rig.disk.Measure()).free >= 99 * kKiB);
  CHECK(Unwrap(rig.Append(numbered(stored - 1))).first == stored - 1);
  CHECK(std::ssize(Unwrap(ReadAll(rig.log(), 0))) == stored);

  rig.disk.capacity *= 2;
  CHECK(Unwrap(rig.Append(numbered(stored))).first == stored);
}

TEST_CASE("a write that runs out of space is refused, and does not come back after a power cut") {
  LogRig rig;
  rig.options.segment_bytes = kMiB;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"kept"})));
  for (int i = 0; i < 20; ++i) {
    rig.log().Append({BatchOf({"refused"})}, [](const auto& result) { CHECK_FALSE(result.ok()); });
    rig.disk.FailAfter(0, ErrorCode::kDiskFull);
    CheckError(rig.Append(BatchOf({std::string(2000, 'x')})).status(), ErrorCode::kDiskFull);
    RequireOk(rig.store->health());
    rig.Restart(FakeDisk::Loss::kTorn);
    REQUIRE(rig.log().bounds().next == 1);
  }
}

TEST_CASE("a failed sync stops writes until a restart, and reads go on") {
  LogRig rig;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"kept"})));
  rig.disk.FailAfter(2, ErrorCode::kStorageFailed);  // After the segment's write and the journal's.
  CheckError(rig.Append(BatchOf({"unsure"})).status(), ErrorCode::kStorageFailed, "until the broker restarts");
  CheckError(rig.Append(BatchOf({"refused"})).status(), ErrorCode::kStorageFailed);
  CheckError(rig.store->health(), ErrorCode::kStorageFailed);
  CHECK(Unwrap(ReadAll(rig.log(), 0)).size() == 1);
  rig.Restart(FakeDisk::Loss::kAll);
  CHECK(Unwrap(rig.Append(BatchOf({"next"}))).first == 1);
}

TEST_CASE("an earlier owner cannot append") {
  LogRig rig;
  RequireOk(rig.Start());
  rig.log().Append({.batch = BatchOf({"new owner"}), .owner_epoch = 2}, [](const auto&) {});
  CheckError(rig.Append(BatchOf({"old owner"})).status(), ErrorCode::kNotOwner);
  CHECK(rig.log().bounds().next == 1);
}

TEST_CASE("a removed hub frees its files, and answers those who wait on it") {
  LogRig rig;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"a"})));
  const auto waiter = std::make_shared<CountingWaiter>();
  REQUIRE(rig.log().Wait(1, waiter));
  absl::Status queued;
  rig.log().Append({BatchOf({"b"})}, [&](const auto& result) { queued = result.status(); });
  RequireOk(rig.store->RemoveHub(kHub));
  rig.Commit();
  CheckError(queued, ErrorCode::kUnknownHub);
  CheckError(ReadOnce(rig.log(), 0).status(), ErrorCode::kUnknownHub);
  CHECK(waiter->wakes == 1);
  CHECK(rig.disk.Paths("") == std::vector<std::string>{"a.journal", "b.journal"});
}

TEST_CASE("a log that the catalog never knew is refused, not deleted") {
  LogRig rig;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({"a"})));
  rig.Crash(FakeDisk::Loss::kNone);
  CheckError(Unwrap(LocalStore::Open(rig.disk, rig.options))->FinishRecovery(kHub), ErrorCode::kDamaged, "fake/1");
  rig.Restart(FakeDisk::Loss::kAll);
  CHECK(rig.log().bounds().next == 1);
}

}  // namespace
}  // namespace braid::testing
