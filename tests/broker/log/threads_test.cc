#include <latch>
#include <thread>

#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

// Returns the first thing that went wrong.
std::string FollowUntil(PartitionLog& log, Sequence end) {
  for (Sequence from = 0; from < end;) {
    const absl::StatusOr<Buffer> batches = ReadOnce(log, from, 2000);
    if (CodeOf(batches.status()) == ErrorCode::kPositionExpired) {
      from = log.bounds().first;
      continue;
    }
    if (!batches.ok()) return MessageOf(batches.status());
    for (const StoredEvent& event : EventsIn(*batches)) {
      if (std::stoll(event.body) != from++) return "read the wrong event";
    }
    if (batches->empty()) std::this_thread::yield();
  }
  return "";
}

TEST_CASE("writers, readers, marks and retention run together") {
  constexpr PartitionId kPartitions = 3;
  constexpr int kCount = 4000;
  LogRig rig;
  std::atomic<std::int64_t> microseconds = Microseconds(rig.now);
  rig.options.threads = true;
  rig.options.clock = [&] { return FromMicroseconds(microseconds += 20'000); };
  rig.options.warn = [](const std::string& warning) { FailInvariant(warning.c_str()); };
  rig.hubs[kHub] = {.name = "busy", .partitions = kPartitions, .retention_bytes = 32 * kKiB};
  RequireOk(rig.Start());

  std::vector<std::string> faults(kPartitions);
  std::atomic<int> misplaced = 0;
  {
    std::vector<std::jthread> threads;
    for (PartitionId id = 0; id < kPartitions; ++id) {
      threads.emplace_back([&, id] { faults[id] = FollowUntil(rig.log(id), kCount); });
      threads.emplace_back([&, id] {
        for (int i = 0; i < kCount; ++i) {
          const auto result = AwaitCallback<absl::StatusOr<Appended>>([&](auto done) {
            rig.log(id).Append({BatchOf({fmt::format("{:{}}", i, i % 4 == 0 ? 2500 : 100)}, {7, 0, i}), true},
                               std::move(done));
          });
          if (!result.ok() || result->first != i) ++misplaced;
        }
      });
    }
  }
  CHECK(misplaced == 0);
  CHECK(faults == std::vector<std::string>(kPartitions));
  CHECK(rig.log().bounds().first > 0);
  rig.StopCleanly();
}

TEST_CASE("a failure among writes that run side by side loses nothing that was acknowledged") {
  constexpr PartitionId kPartitions = 6;
  const ErrorCode failure = GENERATE(ErrorCode::kDiskFull, ErrorCode::kStorageFailed);
  for (int step = SweepStart(); step < 150; step += kSweepStride) {
    CAPTURE(step);
    LogRig rig;
    rig.options.threads = true;
    rig.options.open_files_max = 64;
    rig.options.warn = [](const std::string&) {};
    rig.hubs[kHub].partitions = kPartitions;
    RequireOk(rig.Start());
    rig.disk.FailAfter(step, failure);
    std::vector<std::vector<std::string>> acknowledged(kPartitions);
    std::vector<std::jthread> writers;
    writers.reserve(kPartitions);
    for (PartitionId id = 0; id < kPartitions; ++id) {
      writers.emplace_back([&, id] {
        for (int i = 0; i < 12; ++i) {
          const std::string body = fmt::format("{:{}}", i, (i + id) % 3 == 0 ? 100 : 2500);
          const auto append = [&](auto done) { rig.log(id).Append({BatchOf({body})}, std::move(done)); };
          if (AwaitCallback<absl::StatusOr<Appended>>(append).ok()) acknowledged[id].push_back(body);
        }
      });
    }
    writers.clear();
    const bool halted = !rig.store->health().ok();
    rig.Restart(FakeDisk::Loss::kTorn);
    for (PartitionId id = 0; id < kPartitions; ++id) {
      std::vector<std::string> stored;
      for (const StoredEvent& event : Unwrap(ReadAll(rig.log(id), 0))) stored.push_back(event.body);
      // Only the write that met a failed sync may be there without having been acknowledged.
      if (halted && stored.size() == acknowledged[id].size() + 1) stored.pop_back();
      REQUIRE((stored == acknowledged[id]));
    }
  }
}

// Change n goes to row n % 50, and every third is a delete.
StoredEvent NumberedChange(Sequence sequence) {
  const bool deletes = sequence % 3 == 0;
  return {.sequence = sequence,
          .body = deletes ? "" : fmt::format("{:300}", sequence),
          .key = std::to_string(sequence % 50),
          .deletes = deletes};
}

// Replays the table from its start, as an index that is rebuilt does. Returns the first thing that went wrong.
std::string ReplayUnderHold(PartitionLog& log) {
  log.HoldCompaction(0);
  const LogBounds bounds = log.bounds();
  absl::StatusOr<std::vector<StoredEvent>> events = ReadAll(log, 0, 500);
  log.HoldCompaction(INT64_MAX);
  if (!events.ok()) return MessageOf(events.status());
  std::erase_if(*events, [&](const StoredEvent& event) { return event.sequence >= bounds.next; });
  for (StoredEvent& event : *events) event.enqueued = {};
  std::vector<StoredEvent> written;
  written.reserve(bounds.next);
  for (Sequence sequence = 0; sequence < bounds.next; ++sequence) written.push_back(NumberedChange(sequence));
  return FindTableFault(written, *events, bounds);
}

// Without a hold, so segments are replaced under it.
std::string BrowseTable(PartitionLog& log) {
  const auto events = ReadAll(log, SeekTo(log, FromMicroseconds(1)), 500);
  if (!events.ok()) return MessageOf(events.status());
  const auto wrong = [](const StoredEvent& event) { return event.body != NumberedChange(event.sequence).body; };
  return std::ranges::any_of(*events, wrong) ? "read the wrong event" : "";
}

TEST_CASE("writers, readers and compaction run together, until the hub is deleted") {
  constexpr int kPasses = 8;
  LogRig rig;
  rig.options.threads = true;
  rig.options.clock = Now;
  rig.options.warn = [](const std::string& warning) { FailInvariant(warning.c_str()); };
  rig.disk.cached = false;
  rig.hubs[kHub] = TableSettings(std::chrono::milliseconds(1));
  rig.hubs[kHub].partitions = 2;
  RequireOk(rig.Start());

  std::vector<std::string> faults(2);
  {
    const auto repeat = [&](const std::stop_token& stop, PartitionId id, std::string (*check)(PartitionLog&)) {
      // A hold undoes the pass under way, so the time without one grows until a pass fits in it.
      for (Duration pause(5); !stop.stop_requested() && faults[id].empty();) {
        const Sequence before = rig.log(id).bounds().compacted;
        faults[id] = check(rig.log(id));
        if (id != 0) continue;
        std::this_thread::sleep_for(pause);
        pause = rig.log(id).bounds().compacted > before ? std::max(pause / 2, Duration(5)) : pause * 2;
      }
    };
    const std::jthread replayer(repeat, 0, ReplayUnderHold);
    const std::jthread browser(repeat, 1, BrowseTable);
    Sequence compacted = 0;
    for (int sequence = 0, passes = 0; passes < kPasses; ++sequence) {
      for (const PartitionId id : {0, 1}) {
        Unwrap(AwaitCallback<absl::StatusOr<Appended>>(
            [&](auto done) { rig.log(id).Append({BatchOfChanges({NumberedChange(sequence)})}, std::move(done)); }));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const Sequence both = std::min(rig.log(0).bounds().compacted, rig.log(1).bounds().compacted);
      if (std::exchange(compacted, both) < both) ++passes;
    }
  }
  CHECK(faults == std::vector<std::string>(2));
  RequireOk(rig.store->RemoveHub(kHub));
  CHECK(Unwrap(rig.disk.List(HubDirectory(kHub))).empty());
  rig.StopCleanly();
}

TEST_CASE("a pass that is stuck on the disk holds up neither appends nor marks, and gives way to a deletion") {
  LogRig rig;
  rig.hubs[kHub] = TableSettings(std::chrono::seconds(1));
  RequireOk(rig.Start());
  for (int i = 0; i < 200; ++i) Unwrap(rig.Append(BatchOfChanges({NumberedChange(i)})));
  rig.StopCleanly();

  std::latch stuck(1);
  std::latch released(1);
  std::atomic<int> segment_syncs = 0;
  std::atomic<std::int64_t> microseconds = Microseconds(rig.now + std::chrono::hours(1));
  rig.options.threads = true;
  rig.options.clock = [&] { return FromMicroseconds(microseconds); };
  rig.hubs[HubId{2}] = {.name = "stream", .partitions = 1, .durability = Durability::kBuffered};
  rig.disk.before_sync = [&](const std::string& path) {
    if (path.starts_with("2/") && path.ends_with(".segment")) ++segment_syncs;
    if (!path.ends_with(".partial")) return;
    stuck.count_down();
    released.wait();
  };
  RequireOk(rig.Start());
  stuck.wait();
  for (const HubId hub : {kHub, HubId{2}}) {
    Unwrap(AwaitCallback<absl::StatusOr<Appended>>(
        [&](auto done) { rig.log(0, hub).Append({BatchOf({"meanwhile"})}, std::move(done)); }));
  }
  microseconds += 10'000'000;
  while (segment_syncs == 0) std::this_thread::yield();  // Only a mark syncs a buffered hub.

  absl::Status removed;
  {
    const std::jthread remover([&] { removed = rig.store->RemoveHub(kHub); });
    while (ReadOnce(rig.log(), 0).ok()) std::this_thread::yield();
    released.count_down();
  }
  RequireOk(removed);
  CHECK(rig.log().bounds().compacted == 0);
  CHECK(Unwrap(rig.disk.List(HubDirectory(kHub))).empty());
  rig.StopCleanly();
}

}  // namespace
}  // namespace braid::testing
