#include "tests/keys/key_rig.h"

namespace braid::testing {
namespace {

// Counts `bytes` toward the key "k".
KeyedEvent EventOfSize(std::size_t bytes) { return {"k", std::string(bytes - 1, 'x')}; }

ErrorCode FirstRefusal(const absl::StatusOr<Appended>& answer) { return DetailsOf(answer.status()).events.at(0).code; }

TEST_CASE("a stream's append does not wait for the index, until that trails by its bound") {
  KeyRig rig({.name = "s", .partitions = 2});
  rig.options.lag_bytes_max = 100'000;
  RequireOk(rig.Start());
  const auto append = [&](PartitionId partition) {
    PendingAppend answer = rig.StartAppend(partition, KeyedBatch({EventOfSize(10'000)}));
    rig.logs.Commit();
    return answer;
  };
  for (int batch = 0; batch < 10; ++batch) REQUIRE(IsAnswered(append(0)));
  PendingAppend slowed = append(0);
  CHECK(!IsAnswered(slowed));
  CHECK(IsAnswered(append(1)));
  const Appended stored = Unwrap(rig.Finish(std::move(slowed)));
  CHECK(stored.first == 10);
}

TEST_CASE("a query fails at its deadline, rather than miss an acknowledged write") {
  KeyRig rig({.name = "h", .keys = {.table = GENERATE(false, true)}});
  RequireOk(rig.Start());
  RequireOk(rig.Send({{"k", "1"}}).status());
  const absl::Status early = rig.Page({.key = "k"}, false).status();
  CheckError(early, ErrorCode::kUnavailable, "still catching up");
  CHECK(IsRetriable(early));
  CHECK(rig.AllPages({.key = "k"}).size() == 1);
}

TEST_CASE("a write that the index keeps waiting is refused for now, and leaves nothing") {
  KeyRig rig({.name = "t", .partitions = 1, .keys = {.table = true}});
  rig.options.hold_max = Duration(0);
  RequireOk(rig.Start());
  PendingAppend first = rig.StartAppend(0, KeyedBatch({{"a", "1"}}));
  PendingAppend second = rig.StartAppend(0, KeyedBatch({{"b", "2", {}, RowCondition::Absent()}}));
  rig.CatchUp();
  REQUIRE(IsAnswered(second));
  CheckError(second.get().status(), ErrorCode::kUnavailable, "still catching up");
  RequireOk(rig.Finish(std::move(first)).status());
  CHECK(rig.AllPages({.key = "b"}).empty());
}

TEST_CASE("a long rebuild refuses a table's writes at once, rather than hold their memory") {
  KeyRig rig({.name = "t", .partitions = 1, .keys = {.table = true}});
  rig.options.hold_max = Duration(0);
  RequireOk(rig.Start());
  for (int row = 0; row < 10; ++row)
    RequireOk(rig.Send({EventOfSize(10'000)}).status());  // A segment, and so a step, each.
  rig.Crash(FakeDisk::Loss::kNone);
  RequireOk(rig.Start());
  CheckError(rig.Send({EventOfSize(10)}).status(), ErrorCode::kUnavailable, "still catching up");
  CHECK(IsAnswered(rig.StartAppend(0, KeyedBatch({EventOfSize(10)}))));
  rig.CatchUp();
  RequireOk(rig.Send({EventOfSize(10)}).status());
}

TEST_CASE("a step that someone waits for does not queue behind a backlog") {
  StepQueue queue;
  std::string order;
  for (const char step : std::string("abc")) queue.Add([&, step] { order += step; }, Urgency::kBacklog);
  for (const char step : std::string("XY")) queue.Add([&, step] { order += step; }, Urgency::kNow);
  while (Job step = queue.TakeWithoutWaiting()) step();
  CHECK(order == "XaYbc");
}

TEST_CASE("conditional writes to different rows share a commit") {
  KeyRig rig({.name = "t", .partitions = 1, .keys = {.table = true}});
  RequireOk(rig.Start());
  std::vector<PendingAppend> answers(20);
  for (int key = 0; PendingAppend & answer : answers) {
    answer = rig.StartAppend(0, KeyedBatch({{std::to_string(key++), "1", {}, RowCondition::Absent()}}));
  }
  rig.store->IndexOnce();
  rig.logs.store->CommitRound();
  CHECK(std::ranges::all_of(answers, IsAnswered));
}

TEST_CASE("a stream's limit is exact, spares other keys, and counts what retention frees") {
  KeyRig rig({.name = "s", .partitions = 1, .retention = std::chrono::seconds(80), .key_bytes_max = 10'000});
  RequireOk(rig.Start());
  for (int event = 0; event < 60; ++event) RequireOk(rig.Send({EventOfSize(100)}).status());
  rig.Pass(std::chrono::seconds(50));
  CHECK(!rig.Warned("key 'k'"));
  std::vector<PendingAppend> burst(50);
  for (PendingAppend& answer : burst) answer = rig.StartAppend(0, KeyedBatch({EventOfSize(100)}));
  for (int event = 0; PendingAppend & answer : burst) {
    const bool stored = rig.Finish(std::move(answer)).ok();
    CHECK(stored == (event++ < 40));
  }
  CHECK(rig.Warned("over 80% of 10 KB"));

  if (GENERATE(false, true)) {
    rig.Crash(FakeDisk::Loss::kAll);
    RequireOk(rig.Start());
  }
  const absl::StatusOr<Appended> full = rig.Send({EventOfSize(2)});
  CheckError(full.status(), ErrorCode::kEventsRefused, "Partition key reached maximum size of 10 KB: key 'k'");
  CHECK(FirstRefusal(full) == ErrorCode::kKeyFull);
  RequireOk(rig.Send({{"other", "1"}, {std::nullopt, std::string(20'000, 'x')}}).status());

  rig.Pass(std::chrono::seconds(50));
  REQUIRE(rig.logs.log().bounds().first == 60);
  CHECK(FirstRefusal(rig.Send({EventOfSize(6001)})) == ErrorCode::kKeyFull);
  RequireOk(rig.Send({EventOfSize(6000)}).status());
}

TEST_CASE("a table warns once as a key passes 80%, and of no more than a few keys a minute") {
  KeyRig rig({.name = "t", .partitions = 1, .keys = {.table = true, .sort_key_path = "/s"}, .key_bytes_max = 100});
  RequireOk(rig.Start());
  const auto fill = [&](const std::string& key, char sort_key) {
    RequireOk(rig.Send({{key, fmt::format(R"({{"s":"{}"}})", sort_key)}}).status());
    rig.CatchUp();
  };
  for (char row = 'a'; row < 'a' + 10; ++row) fill("k", row);
  CHECK(rig.Warned("key 'k' of hub 't' holds 80 B"));
  CHECK(!rig.Warned("holds 90 B"));
  for (int key = 0; key < 30; ++key) fill(fmt::format("{:080}", key), 'a');
  CHECK(rig.Warned("more keys are near their limit"));
}

}  // namespace
}  // namespace braid::testing
