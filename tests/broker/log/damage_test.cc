#include <random>
#include <set>

#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

constexpr int kEvents = 100;

std::string NumberedBody(Sequence sequence) { return fmt::format("{:200}", sequence); }

// One event to a batch, in three segments.
void Fill(LogRig& rig) {
  rig.options.segment_bytes = 12 * kKiB;
  RequireOk(rig.Start());
  for (int i = 0; i < kEvents; ++i) Unwrap(rig.Append(BatchOf({NumberedBody(i)})));
}

void FlipBit(FakeDisk& disk, const std::string& path, std::size_t position) {
  std::string bytes = disk.Contents(path);
  bytes.at(position) ^= 0x10;
  disk.Overwrite(path, bytes);
}

struct Survey {
  std::set<Sequence> lost;
  std::string errors;
};

// Reads everything, going on after each error from where it says.
Survey ReadPastDamage(PartitionLog& log) {
  Survey survey;
  for (Sequence from = log.bounds().first; from < log.bounds().next;) {
    const absl::StatusOr<Buffer> batches = ReadOnce(log, from);
    if (!batches.ok()) {
      CheckError(batches.status(), ErrorCode::kDamaged);
      survey.errors += MessageOf(batches.status());
      const Sequence resume = DetailsOf(batches.status()).resume.value_or(from);
      REQUIRE(resume > from);
      while (from < resume) survey.lost.insert(from++);
      continue;
    }
    for (const StoredEvent& event : EventsIn(*batches)) REQUIRE(event.body == NumberedBody(from++));
  }
  return survey;
}

TEST_CASE("a flipped bit costs its own batch, and is reported by file and position") {
  const bool indexes_lost = GENERATE(false, true);
  std::mt19937 random(Seed());
  const std::size_t batch_bytes = kStoredPrefixBytes + BatchOf({NumberedBody(0)}).size();
  for (std::size_t offset = 0; offset < batch_bytes; offset += offset < 90 ? 1 : 50) {
    LogRig rig;
    Fill(rig);
    rig.StopCleanly();
    // Without an index, only a later batch shows that the last one was ever whole.
    const auto victim = static_cast<Sequence>(random() % (indexes_lost ? kEvents - 1 : kEvents));
    std::string path;
    std::size_t position = 0;
    for (const std::string& each : rig.disk.Paths(".segment")) {
      const Sequence first = std::stoll(each.substr(each.find('-') + 1));
      if (first > victim) break;
      path = each;
      position = (victim - first) * batch_bytes;
    }
    CAPTURE(indexes_lost, offset, victim);
    FlipBit(rig.disk, path, position + offset);
    for (const std::string& index : rig.disk.Paths(indexes_lost ? ".index" : "none")) RequireOk(rig.disk.Remove(index));

    RequireOk(rig.Start());
    const std::string place = fmt::format("fake/{} is damaged at byte {};", path, position);
    if (indexes_lost) CHECK(rig.Warned(place));
    REQUIRE(Unwrap(rig.Append(BatchOf({NumberedBody(kEvents)}))).first == kEvents);
    const Survey survey = ReadPastDamage(rig.log());
    REQUIRE(survey.lost == std::set{victim});
    CHECK_THAT(survey.errors, Catch::Contains(place));
    CHECK(rig.Warned(place));
  }
}

TEST_CASE("a torn tail is trimmed, even if it quotes whole batches") {
  LogRig rig;
  Fill(rig);
  rig.StopCleanly();
  const std::string path = rig.disk.Paths(".segment").back();
  const std::string good = rig.disk.Contents(path);
  rig.disk.Overwrite(path, good + good);
  RequireOk(rig.Start());
  CHECK(rig.Warned(fmt::format("{} had an unfinished write from byte {}", path, good.size())));
  rig.Crash(FakeDisk::Loss::kAll);
  CHECK(rig.disk.Contents(path) == good);
  RequireOk(rig.Start());
  CHECK(rig.log().bounds().next == kEvents);
  CHECK_FALSE(rig.Warned("damaged"));
}

TEST_CASE("a segment that is cut short or missing is reported, and its sequences are not reused") {
  const std::size_t which = GENERATE(1, 2);
  const bool removed = GENERATE(false, true);
  CAPTURE(which, removed);
  LogRig rig;
  Fill(rig);
  rig.StopCleanly();
  const std::string path = rig.disk.Paths(".segment").at(which);
  const std::string whole = rig.disk.Contents(path);
  rig.disk.Overwrite(path, whole.substr(0, whole.size() - 400));
  if (removed) RequireOk(rig.disk.Remove(path));

  RequireOk(rig.Start());
  CHECK(Unwrap(rig.Append(BatchOf({NumberedBody(kEvents)}))).first == kEvents);
  rig.Restart(FakeDisk::Loss::kAll);
  CHECK(rig.log().bounds().next == kEvents + 1);
  const std::size_t in_segment = whole.size() / (kStoredPrefixBytes + BatchOf({NumberedBody(0)}).size());
  CHECK(ReadPastDamage(rig.log()).lost.size() == (removed ? in_segment : 2));
  CHECK(rig.Warned("damaged"));
}

TEST_CASE("a damaged index is rebuilt") {
  std::mt19937 random(Seed());
  for (int i = 0; i < 30; ++i) {
    LogRig rig;
    Fill(rig);
    rig.StopCleanly();
    for (const std::string& path : rig.disk.Paths(".index")) {
      FlipBit(rig.disk, path, random() % rig.disk.Contents(path).size());
    }
    RequireOk(rig.Start());
    CHECK(rig.log().bounds().next == kEvents);
    CHECK(ReadPastDamage(rig.log()).lost.empty());
  }
}

TEST_CASE("damage in the journal is reported, and the entries after it are replayed") {
  const std::size_t position = GENERATE(20, 900);
  LogRig rig;
  rig.options.journal_bytes = kMiB;
  rig.options.segment_bytes = kMiB;
  RequireOk(rig.Start());
  for (int i = 0; i < 10; ++i) Unwrap(rig.Append(BatchOf({NumberedBody(i)})));
  rig.Crash(FakeDisk::Loss::kAll);
  FlipBit(rig.disk, "a.journal", position);
  RequireOk(rig.Start());
  CHECK(rig.Warned("fake/a.journal is damaged at byte"));
  CHECK(rig.log().bounds().next == 10);
  CHECK(ReadPastDamage(rig.log()).lost == (position < 512 ? std::set<Sequence>() : std::set<Sequence>{1}));
}

TEST_CASE("a mark beyond a damaged one does not come back to describe later events") {
  LogRig rig;
  RequireOk(rig.Start());
  RequireOk(rig.Append(BatchOf({"kept"})).status());
  rig.Pass(std::chrono::seconds(10));
  const std::string segment = rig.disk.Paths(kSegmentSuffix).at(0);
  const std::string first_batch = rig.disk.Contents(segment);
  RequireOk(rig.Append(BatchOf({"cut off"})).status());
  rig.StopCleanly();
  rig.disk.Overwrite(segment, first_batch);
  const std::string index = rig.disk.Paths(kIndexSuffix).at(0);
  rig.disk.Overwrite(index, "?" + rig.disk.Contents(index).substr(1));

  RequireOk(rig.Start());
  RequireOk(rig.Append(BatchOf({"new"})).status());
  RequireOk(rig.Append(BatchOf({"newer"})).status());
  rig.Restart(FakeDisk::Loss::kNone);
  std::vector<std::string> bodies;
  for (const StoredEvent& event : Unwrap(ReadAll(rig.log(), 0))) bodies.push_back(event.body);
  CHECK(bodies == std::vector<std::string>{"kept", "new", "newer"});
}

}  // namespace
}  // namespace braid::testing
