// A mixed workload, stopped at every step that it asks of the disk.
#include <deque>
#include <random>

#include "tests/broker/log/table_model.h"

namespace braid::testing {
namespace {

using Loss = FakeDisk::Loss;
using std::chrono::seconds;

constexpr HubId kAgedHub{2};
constexpr HubId kSwitchingHub{3};  // Goes between buffered and durable.
constexpr HubId kDoomedHub{4};
constexpr HubId kTableHub{5};

// The only producer of one partition. Its events are numbered, so event n must be stored once, at sequence n.
struct Writer {
  struct Batch {
    std::int32_t first;
    std::vector<std::string> bodies;
  };

  HubId hub;
  PartitionId partition;
  std::int64_t id = 1;
  std::vector<std::string> bodies;  // All that it has made.
  std::deque<Batch> unanswered;
  std::optional<Batch> last_answered;
  Sequence promised = 0;  // Events before this were acknowledged or read, and were then durable.
  Sequence first = 0;     // What retention had removed.
  Sequence compacted = 0;
};

// On the table, an event's body chooses its row, and whether it is a delete instead.
StoredEvent ChangeFor(const std::string& body) {
  const std::size_t choice = std::hash<std::string>()(body);
  const bool deletes = choice / 40 % 3 == 0;
  return {.body = deletes ? "" : body, .key = std::to_string(choice % 40), .deletes = deletes};
}

Buffer BatchFor(const Writer& writer, const Writer::Batch& batch) {
  const ProducerStamp producer{writer.id, 0, batch.first};
  if (writer.hub != kTableHub) return BatchOf(batch.bodies, producer);
  std::vector<StoredEvent> changes;
  std::ranges::transform(batch.bodies, std::back_inserter(changes), ChangeFor);
  return BatchOfChanges(changes, producer);
}

class Workload {
 public:
  Workload(std::uint32_t seed, std::uint32_t tear_seed) : rig(tear_seed), random_(seed) {
    rig.hubs = {{kHub, {.name = "sized", .partitions = 2, .retention_bytes = 2 * kKiB}},
                {kAgedHub, {.name = "aged", .partitions = 1, .retention = seconds(20)}},
                {kSwitchingHub, {.name = "switching", .partitions = 1, .durability = Durability::kBuffered}},
                {kDoomedHub, {.name = "doomed", .partitions = 1}},
                {kTableHub, TableSettings(seconds(5))}};
    rig.options.segment_bytes = 4 * kKiB;
    rig.options.compaction_rows_max = 25;
    for (const HubId hub : {kHub, kAgedHub, kSwitchingHub, kTableHub, kDoomedHub}) {
      for (PartitionId id = 0; id < rig.hubs[hub].partitions; ++id) writers_.push_back({hub, id});
    }
  }

  // Starts the store, checks what it holds, and goes on writing. False if the disk failed meanwhile.
  bool Run(int rounds) {
    if (!rig.Start().ok()) return false;
    for (Writer& writer : writers_) CheckRecovered(writer);
    for (Writer& writer : writers_) RetryLastAnswered(writer);
    for (int round = 0; round < rounds && !rig.disk.dead() && rig.store->health().ok(); ++round) Step();
    return !rig.disk.dead() && rig.store->health().ok();
  }

  LogRig rig;
  std::vector<std::string> faults;

 private:
  bool Durable(const Writer& writer) const { return rig.hubs.at(writer.hub).durability == Durability::kDurable; }

  void Expect(bool holds, const Writer& writer, std::string_view what) {
    if (!holds) faults.push_back(fmt::format("hub {}/{}: {}", HubDirectory(writer.hub), writer.partition, what));
  }

  void Step() {
    ++round_;
    for (Writer& writer : writers_) {
      const bool resting = (writer.hub == kAgedHub || writer.hub == kTableHub) &&
                           round_ % 24 > 8;  // Long enough for all of it to expire.
      for (auto count = resting ? 0 : random_() % 3; count > 0 && writer.unanswered.size() < 4; --count) Make(writer);
      Send(writer);
    }
    rig.Commit();
    if (random_() % 2 == 0) rig.Pass(seconds(random_() % 4 == 0 ? 12 : 1));
    for (Writer& writer : writers_) {
      const LogBounds bounds = rig.log(writer.partition, writer.hub).bounds();
      writer.first = bounds.first;
      writer.compacted = bounds.compacted;
    }
    if (round_ % 7 == 0) {
      Durability& durability = rig.hubs[kSwitchingHub].durability;
      durability = durability == Durability::kDurable ? Durability::kBuffered : Durability::kDurable;
      rig.store->UpdateHub(kSwitchingHub, rig.hubs[kSwitchingHub]);
    }
    if (round_ == 20) {
      writers_.pop_back();
      rig.hubs.erase(kDoomedHub);
      rig.store->RemoveHub(kDoomedHub).IgnoreError();
    }
  }

  void Make(Writer& writer) {
    Writer::Batch& batch =
        writer.unanswered.emplace_back(Writer::Batch{static_cast<std::int32_t>(writer.bodies.size())});
    const std::size_t padding = random_() % 8 == 0 ? 1200 : 120;  // Some go straight to their segment.
    for (auto count = 1 + random_() % 3; count > 0; --count) {
      writer.bodies.push_back(fmt::format("{}:{:{}}", writer.bodies.size(), random_(), 1 + random_() % padding));
      batch.bodies.push_back(writer.bodies.back());
    }
  }

  void Send(Writer& writer) {
    for (const Writer::Batch& batch : writer.unanswered) {
      const auto answered = [this, &writer, first = batch.first](const absl::StatusOr<Appended>& result) {
        if (!result.ok()) return;
        Expect(result->first == first && writer.unanswered.front().first == first, writer, "stored in the wrong place");
        writer.last_answered = writer.unanswered.front();
        writer.unanswered.pop_front();
        if (Durable(writer))
          writer.promised = std::max(writer.promised, first + std::ssize(writer.last_answered->bodies));
      };
      const bool oldest = &batch == &writer.unanswered.front();
      rig.log(writer.partition, writer.hub).Append({BatchFor(writer, batch), oldest}, answered);
    }
  }

  // As if its acknowledgement had been lost.
  void RetryLastAnswered(Writer& writer) {
    if (writer.last_answered) writer.unanswered.push_front(*std::exchange(writer.last_answered, std::nullopt));
  }

  void CheckEvents(const Writer& writer, const LogBounds& bounds, const std::vector<StoredEvent>& events) {
    Sequence expected = bounds.first;
    for (const StoredEvent& event : events) {
      Expect(event.sequence == expected && event.body == writer.bodies.at(expected), writer, "holds the wrong event");
      ++expected;
    }
    Expect(expected == bounds.next, writer, "ends early");
  }

  // Times are left out, since the writer does not learn those of unanswered batches.
  void CheckRows(const Writer& writer, const LogBounds& bounds, std::vector<StoredEvent> events) {
    for (StoredEvent& event : events) event.enqueued = {};
    std::vector<StoredEvent> written;
    for (Sequence sequence = 0; sequence < bounds.next; ++sequence) {
      written.emplace_back(ChangeFor(writer.bodies.at(sequence))).sequence = sequence;
    }
    const std::string fault = FindTableFault(written, events, bounds);
    Expect(fault.empty(), writer, fault);
  }

  void CheckRecovered(Writer& writer) {
    PartitionLog& log = rig.log(writer.partition, writer.hub);
    const LogBounds bounds = log.bounds();
    Expect(bounds.next >= writer.promised, writer, "lost acknowledged events at its end");
    Expect(bounds.first <= writer.first, writer, "lost events at its start");
    Expect(bounds.compacted >= writer.compacted, writer, "forgot how far it was compacted");
    Expect(bounds.next <= std::ssize(writer.bodies), writer, "holds events that were never sent");
    const auto events = ReadAll(log, bounds.first);
    Expect(events.ok(), writer, MessageOf(events.status()));
    if (events.ok() && writer.hub == kTableHub) CheckRows(writer, bounds, *events);
    if (events.ok() && writer.hub != kTableHub) CheckEvents(writer, bounds, *events);
    Expect(!rig.Warned("damaged"), writer, "a crash was reported as damage");
    writer.promised = bounds.next;  // Someone has now read them.
    if (writer.hub != kSwitchingHub) return;
    // It may have lost its tail, so a new producer carries on from what is left.
    writer.bodies.resize(bounds.next);
    writer.unanswered.clear();
    writer.last_answered.reset();
    ++writer.id;
  }

  std::mt19937 random_;
  std::deque<Writer> writers_;
  int round_ = 0;
};

constexpr int kRounds = 70;

void RequireNone(const std::vector<std::string>& faults) {
  CAPTURE(faults);
  REQUIRE(faults.empty());
}

int StepsOfWorkload(std::uint32_t seed) {
  Workload whole(seed, 0);
  REQUIRE(whole.Run(kRounds));
  RequireNone(whole.faults);
  return whole.rig.disk.steps();
}

// Cuts the power at one step, again soon after the next start, and once more later. Returns what went wrong.
std::vector<std::string> CutAt(std::uint32_t seed, int step, Loss loss,
                               const std::function<bool(const std::string&)>& skip_sync = nullptr) {
  std::mt19937 random(seed + step);
  Workload workload(seed, random());
  if (skip_sync) workload.rig.disk.skip_sync = skip_sync;
  workload.rig.disk.CutPowerAfter(step);
  workload.Run(kRounds);
  workload.rig.Crash(loss);
  for (const int steps_max : {40, 80}) {
    workload.rig.disk.CutPowerAfter(static_cast<int>(random() % steps_max));
    workload.Run(3);
    workload.rig.Crash(random() % 2 == 0 ? Loss::kTorn : Loss::kAll);
  }
  if (!workload.Run(2)) workload.faults.emplace_back("the store does not work after the last start");
  return workload.faults;
}

TEST_CASE("an acknowledged event survives a power cut or a kill at any step") {
  const Loss loss = GENERATE(Loss::kAll, Loss::kTorn, Loss::kNone);
  const int steps = StepsOfWorkload(Seed());
  for (int step = SweepStart(); step <= steps; step += kSweepStride) {
    CAPTURE(loss, step);
    RequireNone(CutAt(Seed(), step, loss));
  }
}

TEST_CASE("the workload rolls segments, reuses the journal, and expires and compacts data") {
  Workload workload(Seed(), 0);
  std::map<std::string, int> syncs;
  workload.rig.disk.skip_sync = [&](const std::string& path) { return ++syncs[path] < 0; };
  REQUIRE(workload.Run(kRounds));
  CHECK(workload.rig.log(0, kHub).bounds().first > 0);
  CHECK(workload.rig.log(0, kAgedHub).bounds().first > 0);
  CHECK(syncs["a.journal"] > 5);
  CHECK(syncs["b.journal"] > 5);
  CHECK(workload.rig.disk.Contents("a.journal").size() <= workload.rig.options.journal_bytes / 2);
  CHECK(Unwrap(workload.rig.disk.List(HubDirectory(kDoomedHub))).empty());
  PartitionLog& table = workload.rig.log(0, kTableHub);
  CHECK(std::ssize(Unwrap(ReadAll(table, 0))) < table.bounds().next);
}

TEST_CASE("the power cuts notice when a kind of sync is missing") {
  const std::string kind = GENERATE(".segment", ".journal", ".index", "1/", ".partial");
  CAPTURE(kind);
  const auto skip_sync = [&](const std::string& path) { return path.ends_with(kind); };
  constexpr std::uint32_t kSeed = 1;  // Fixed, since this shows that some run fails, not that every run does.
  bool noticed = false;
  for (int step = StepsOfWorkload(kSeed); step >= 0 && !noticed; --step) {
    noticed = !CutAt(kSeed, step, Loss::kAll, skip_sync).empty();
  }
  CHECK(noticed);
}

TEST_CASE("a failed write or sync at any step loses nothing that was acknowledged") {
  const ErrorCode failure = GENERATE(ErrorCode::kDiskFull, ErrorCode::kStorageFailed);
  const int steps = StepsOfWorkload(Seed());
  for (int step = SweepStart(); step <= steps; step += kSweepStride) {
    CAPTURE(failure, step);
    Workload workload(Seed(), Seed() + step);
    workload.rig.disk.FailAfter(step, failure);
    workload.rig.disk.CutPowerAfter(step + 60);
    workload.Run(kRounds);
    workload.rig.Crash(Loss::kTorn);
    REQUIRE(workload.Run(2));
    RequireNone(workload.faults);
  }
}

// The page cache outlives the process, and still has what the failed sync did not write.
TEST_CASE("what a restart finds after a failed sync survives a later power cut") {
  std::vector<int> syncs;
  Workload whole(Seed(), 0);
  whole.rig.disk.before_sync = [&](const std::string&) { syncs.push_back(whole.rig.disk.steps()); };
  REQUIRE(whole.Run(kRounds / 2));
  for (std::size_t sync = SweepStart(); sync < syncs.size(); sync += kSweepStride) {
    const int step = syncs[sync];
    CAPTURE(step);
    Workload workload(Seed(), Seed() + step);
    workload.rig.disk.FailAfter(step, ErrorCode::kStorageFailed);
    workload.Run(kRounds);
    workload.rig.Crash(Loss::kNone);
    REQUIRE(workload.Run(3));
    workload.rig.Crash(Loss::kAll);
    REQUIRE(workload.Run(0));
    RequireNone(workload.faults);
  }
}

// False if the start has no such step. Without a `failure`, the power is cut there.
bool FaultInStart(int crash_step, int start_step, std::optional<ErrorCode> failure) {
  std::mt19937 random(Seed() + crash_step);
  Workload workload(Seed(), random());
  FakeDisk& disk = workload.rig.disk;
  disk.CutPowerAfter(crash_step);
  workload.Run(kRounds);
  workload.rig.Crash(static_cast<Loss>(random() % 3));
  const int fault_at = disk.steps() + start_step;
  failure ? disk.FailAfter(start_step, *failure) : disk.CutPowerAfter(start_step);
  workload.Run(0);
  const bool met = disk.steps() > fault_at;
  workload.rig.Crash(failure ? Loss::kNone : Loss::kTorn);
  REQUIRE(workload.Run(1));
  workload.rig.Crash(Loss::kTorn);
  REQUIRE(workload.Run(0));
  RequireNone(workload.faults);
  return met;
}

TEST_CASE("a power cut, a failed write or a failed sync at any step of recovery loses nothing") {
  const auto failure =
      GENERATE(as<std::optional<ErrorCode>>(), std::nullopt, ErrorCode::kDiskFull, ErrorCode::kStorageFailed);
  const int steps = StepsOfWorkload(Seed());
  std::mt19937 random(Seed());
  for (int crash = 0; crash < 2; ++crash) {
    const int crash_step = static_cast<int>(random() % steps);
    int start_step = SweepStart();
    for (;; start_step += kSweepStride) {
      CAPTURE(failure.has_value(), crash_step, start_step);
      if (!FaultInStart(crash_step, start_step, failure)) break;
    }
    CHECK(start_step > 10);
  }
}

}  // namespace
}  // namespace braid::testing
