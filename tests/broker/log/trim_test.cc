// Trims, and the search by producers' times, which has to honour them.
#include <random>

#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

using Loss = FakeDisk::Loss;
using std::chrono::seconds;

std::optional<std::pair<Sequence, Timestamp>> SeekCreatedTo(PartitionLog& log, Timestamp time) {
  const auto found = Unwrap(AwaitCallback<absl::StatusOr<std::optional<CreatedEvent>>>(
      [&](auto done) { log.SeekCreated(time, std::move(done)); }));
  if (!found) return std::nullopt;
  return std::pair(found->sequence, found->created);
}

Buffer TimedBatch(std::span<const std::int64_t> times, std::string_view key, Compression compression) {
  const std::string body(100, 'x');
  BatchBuilder builder;
  for (std::string numbered(key); const std::int64_t time : times) {
    builder.AddChanged({.time_delta = time - times.front(), .body = body}, numbered += "+",
                       [](std::string_view /*name*/) { return true; }, {});
  }
  Buffer batch = builder.Finish(FromMilliseconds(times.front()), {}, compression);
  SetLatestCreated(batch, std::ranges::max(times) - times.front());
  return batch;
}

void Fill(LogRig& rig, int batches) {
  for (int i = 0; i < batches; ++i) Unwrap(rig.Append(BatchOf(std::vector<std::string>(3, std::string(200, 'x')))));
}

TEST_CASE("every reader honours a trim in the middle of a batch, and the segments before it are freed") {
  LogRig rig;
  RequireOk(rig.Start());
  Fill(rig, 100);
  CheckError(TrimTo(rig.log(), 301), ErrorCode::kPositionAhead, "no sequence 301");
  RequireOk(TrimTo(rig.log(), 250));
  RequireOk(TrimTo(rig.log(), 7));
  rig.Pass(seconds(1));
  CHECK(rig.log().bounds().bytes < 3 * rig.options.segment_bytes);
  rig.Crash(Loss::kAll);
  for (const std::string& path : rig.disk.Paths(".index")) RequireOk(rig.disk.Remove(path));
  RequireOk(rig.Start());

  CHECK(rig.log().bounds().first == 250);
  CHECK(SeekTo(rig.log(), Timestamp()) == 250);
  CHECK(SeekCreatedTo(rig.log(), Timestamp()) == std::pair(Sequence{250}, Timestamp()));
  CHECK(Unwrap(ReadAll(rig.log(), 250)).size() == 50);
  const absl::Status refusal = ReadOnce(rig.log(), 249).status();
  CheckError(refusal, ErrorCode::kPositionExpired, "a client has removed everything before 250");
  CHECK(DetailsOf(refusal).resume == 250);

  RequireOk(TrimTo(rig.log(), 300));
  for (int turn = 0; turn < 2; ++turn) rig.Pass(seconds(1));
  CHECK(rig.log().bounds().bytes == 0);
  CHECK(rig.disk.Paths(".start").size() == 1);
  CHECK(Unwrap(rig.Append(BatchOf({"next"}))).first == 300);
}

TEST_CASE("an answered trim survives a power cut at any step, and a buffered hub never ends before it") {
  const Loss loss = GENERATE(Loss::kAll, Loss::kTorn, Loss::kNone);
  for (int step = 0, cut = 1; cut != 0; ++step) {
    CAPTURE(loss, step);
    LogRig rig(Seed() + step);
    rig.hubs[kHub].durability = Durability::kBuffered;
    RequireOk(rig.Start());
    rig.disk.CutPowerAfter(step);
    Sequence answered = 0;
    Sequence asked = 0;
    for (int round = 0; round < 12 && rig.Append(BatchOf({"a", std::string(3000, 'b')})).ok(); ++round) {
      asked = rig.log().bounds().next - (round % 3 == 0 ? 0 : 1);
      if (TrimTo(rig.log(), asked).ok()) answered = asked;
      rig.Pass(seconds(1));
    }
    cut = rig.disk.dead() ? 1 : 0;
    rig.Restart(loss);
    const LogBounds bounds = rig.log().bounds();
    REQUIRE((answered <= bounds.first && bounds.first <= asked));
    REQUIRE(std::ssize(Unwrap(ReadAll(rig.log(), bounds.first))) == bounds.next - bounds.first);
    REQUIRE(rig.disk.Paths(".start").size() <= 1);
    REQUIRE_FALSE(rig.Warned("damaged"));
  }
}

TEST_CASE("trimmed sequences are not given out again, even if every segment is lost") {
  LogRig rig;
  RequireOk(rig.Start());
  Fill(rig, 5);
  RequireOk(TrimTo(rig.log(), 10));
  rig.StopCleanly();
  for (const char* suffix : {".segment", ".index"}) {
    for (const std::string& path : rig.disk.Paths(suffix)) RequireOk(rig.disk.Remove(path));
  }
  RequireOk(rig.Start());
  CHECK(Unwrap(rig.Append(BatchOf({"next"}))).first == 10);
  rig.Restart(Loss::kAll);
  CHECK(Unwrap(ReadAll(rig.log(), 10)).size() == 1);
}

TEST_CASE("a table cannot be trimmed") {
  LogRig rig;
  rig.hubs[kHub].keys.table = true;
  RequireOk(rig.Start());
  CheckError(TrimTo(rig.log(), 0), ErrorCode::kInvalidArgument, "holds a table's rows");
}

TEST_CASE("a search by producers' times finds the first such event, through trims, compaction and lost indexes") {
  std::mt19937 random(Seed());
  LogRig rig;
  if (GENERATE(false, true)) rig.hubs[kHub].compact_after = seconds(20);
  RequireOk(rig.Start());
  std::vector<std::int64_t> times;
  for (std::int64_t step = 0; step < 500; ++step) {
    CAPTURE(step);
    const std::size_t count = 1 + (random() % 5);
    for (std::size_t i = 0; i < count; ++i) {
      times.push_back((step * 10) - 100 + static_cast<std::int64_t>(random() % (random() % 50 == 0 ? 5000 : 100)));
    }
    Unwrap(rig.Append(TimedBatch(std::span(times).last(count), std::to_string(random() % 100),
                                 static_cast<Compression>(random() % 5))));
    if (random() % 60 == 0) RequireOk(TrimTo(rig.log(), static_cast<Sequence>(random() % times.size())));
    if (random() % 40 == 0) {
      rig.Crash(Loss::kTorn);
      for (const std::string& path : rig.disk.Paths(".index")) {
        if (random() % 2 == 0) RequireOk(rig.disk.Remove(path));
      }
      RequireOk(rig.Start());
    }
    rig.Pass(seconds(random() % 3));

    const std::int64_t time = times[random() % times.size()] + static_cast<std::int64_t>(random() % 2);
    const std::vector<StoredEvent> kept = Unwrap(ReadAll(rig.log(), rig.log().bounds().first));
    const auto first = std::ranges::find_if(kept, [&](const auto& event) { return times[event.sequence] >= time; });
    std::optional<std::pair<Sequence, Timestamp>> expected;
    if (first != kept.end()) expected = {first->sequence, FromMilliseconds(times[first->sequence])};
    REQUIRE((SeekCreatedTo(rig.log(), FromMilliseconds(time)) == expected));
  }
}

TEST_CASE("a search by producers' times reads little, even after a late time was trimmed away") {
  LogRig rig;
  rig.options.segment_bytes = kMiB;
  RequireOk(rig.Start());
  for (std::int64_t i = 0; i < 3000; ++i) {
    Unwrap(rig.Append(TimedBatch(std::array{i == 0 ? 1'000'000 : i}, "k", Compression::kNone)));
  }
  RequireOk(TrimTo(rig.log(), 1));
  rig.StopCleanly();
  RequireOk(rig.Start());
  rig.disk.bytes_read = 0;
  CHECK(SeekCreatedTo(rig.log(), FromMilliseconds(2900)) == std::pair(Sequence{2900}, FromMilliseconds(2900)));
  CHECK_FALSE(SeekCreatedTo(rig.log(), FromMilliseconds(3000)));
  CHECK(rig.disk.bytes_read < 10 * rig.options.index_interval_bytes);
}

}  // namespace
}  // namespace braid::testing
