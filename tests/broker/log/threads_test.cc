#include <thread>

#include "tests/broker/log/log_rig.h"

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

}  // namespace
}  // namespace braid::testing
