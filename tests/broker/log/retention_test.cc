#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

using std::chrono::seconds;

TEST_CASE("retention by age keeps every event for its time, and little longer") {
  LogRig rig;
  rig.hubs[kHub].retention = seconds(80);
  RequireOk(rig.Start());
  for (int second = 0; second < 300; ++second) {
    Unwrap(rig.Append(BatchOf({"one a second"}, {7, 0, second})));
    rig.Pass(seconds(1));
    const LogBounds bounds = rig.log().bounds();
    REQUIRE(bounds.next - bounds.first >= std::min(second + 1, 79));
    REQUIRE(bounds.next - bounds.first <= 90);
  }

  rig.Pass(seconds(100));
  rig.Pass(seconds(1));
  rig.Restart(FakeDisk::Loss::kAll);
  CHECK(rig.log().bounds().first == 300);
  CHECK(rig.log().bounds().bytes == 0);
  const absl::Status expired = ReadOnce(rig.log(), 299).status();
  CheckError(expired, ErrorCode::kPositionExpired, "partition 0 of hub 'orders'");
  CHECK(DetailsOf(expired).resume == 300);
  CHECK(Unwrap(rig.Append(BatchOf({"one a second"}, {7, 0, 299}))).first == 299);  // Still known as a retry.
  CHECK(Unwrap(rig.Append(BatchOf({"new"}))).first == 300);
}

TEST_CASE("retention by size keeps the newest bytes, and follows a change of limit") {
  LogRig rig;
  rig.options.segment_bytes = 128 * kMiB;
  rig.hubs[kHub].retention_bytes = 400 * kKiB;
  RequireOk(rig.Start());
  for (const std::uint64_t limit : {400 * kKiB, 160 * kKiB}) {
    rig.hubs[kHub].retention_bytes = limit;
    rig.store->UpdateHub(kHub, rig.hubs[kHub]);
    for (int i = 0; i < 1000; ++i) rig.log().Append({BatchOf({std::string(1000, 'x')})}, [](const auto&) {});
    rig.Commit();
    rig.Pass(seconds(1));
    const LogBounds bounds = rig.log().bounds();
    CHECK(bounds.bytes >= limit);
    CHECK(bounds.bytes <= limit + limit / 7);
    CHECK(std::ssize(Unwrap(ReadAll(rig.log(), bounds.first))) == bounds.next - bounds.first);
    std::uint64_t on_disk = 0;
    for (const std::string& path : rig.disk.Paths(".segment")) on_disk += rig.disk.Contents(path).size();
    CHECK(on_disk == bounds.bytes);
  }
}

TEST_CASE("upkeep that finds a segment full during its roll does not cut the next one short") {
  LogRig rig;
  rig.options.segment_bytes = 64 * kKiB;
  RequireOk(rig.Start());
  Unwrap(rig.Append(BatchOf({std::string(64 * kKiB, 'x')})));
  bool swept = false;
  rig.disk.before_open = [&](const std::string& path) {
    if (!path.ends_with("1.segment") || std::exchange(swept, true)) return;
    rig.now += seconds(1);
    rig.store->Maintain();
  };
  for (int i = 0; i < 3; ++i) Unwrap(rig.Append(BatchOf({"small"})));
  CHECK(swept);
  CHECK(rig.disk.Paths(".segment").size() == 2);
}

TEST_CASE("without retention nothing is removed") {
  LogRig rig;
  rig.hubs[kHub].retention.reset();
  RequireOk(rig.Start());
  for (int year = 0; year < 5; ++year) {
    Unwrap(rig.Append(BatchOf({"kept"})));
    rig.Pass(std::chrono::days(365));
  }
  CHECK(Unwrap(ReadAll(rig.log(), 0)).size() == 5);
}

}  // namespace
}  // namespace braid::testing
