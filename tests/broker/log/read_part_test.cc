#include <random>

#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

absl::StatusOr<Buffer> PartOf(PartitionLog& log, Sequence sequence, std::size_t offset, std::size_t size) {
  return AwaitCallback<absl::StatusOr<Buffer>>([&](auto done) {
    log.ReadPart(sequence, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size), std::move(done));
  });
}

TEST_CASE("a part of a batch is what a whole read has there") {
  std::mt19937 random(Seed());
  LogRig rig;
  rig.options.segment_bytes = 128 * kKiB;
  rig.options.index_interval_bytes = GENERATE(kKiB, 64 * kKiB);
  RequireOk(rig.Start());
  for (int step = 0; step < 600; ++step) {
    const std::size_t padding = 1 + random() % (random() % 20 == 0 ? 9000 : 200);
    Unwrap(rig.Append(BatchOf(std::vector(1 + random() % 3, fmt::format("{:{}}", random(), padding)))));
    rig.disk.cached = random() % 2 == 0;
    const auto sequence = static_cast<Sequence>(random() % rig.log().bounds().next);
    const Buffer whole = Unwrap(ReadOnce(rig.log(), sequence, 1));
    const std::string_view batch = StoredBatch(whole.data()).record_batch();
    const std::size_t offset = random() % batch.size();
    const std::size_t size = random() % (batch.size() - offset + 1);
    REQUIRE(Unwrap(PartOf(rig.log(), sequence, offset, size)).view() == batch.substr(offset, size));
    CheckError(PartOf(rig.log(), sequence, offset, batch.size() - offset + 1).status(), ErrorCode::kInvalidArgument);
  }
  CheckError(PartOf(rig.log(), 0, UINT32_MAX, 2).status(), ErrorCode::kInvalidArgument);
  CheckError(PartOf(rig.log(), rig.log().bounds().next, 0, 1).status(), ErrorCode::kPositionAhead);
}

TEST_CASE("a part of a large batch costs one header and its own bytes") {
  LogRig rig;
  rig.options.segment_bytes = 8 * kMiB;
  RequireOk(rig.Start());
  for (int i = 0; i < 3; ++i) Unwrap(rig.Append(BatchOf({"small", std::string(kMiB, 'x')})));
  rig.disk.bytes_read = 0;
  CHECK(Unwrap(PartOf(rig.log(), 3, 5000, 4)).view() == "xxxx");
  CHECK(rig.disk.bytes_read == kStoredHeaderBytes + 4);
}

TEST_CASE("a damaged header costs the parts of its own batch only") {
  LogRig rig;
  RequireOk(rig.Start());
  for (const char* body : {"one", "two"}) Unwrap(rig.Append(BatchOf({body})));
  rig.StopCleanly();
  const std::string path = rig.disk.Paths(".segment").at(0);
  rig.disk.Overwrite(path, rig.disk.Contents(path).replace(0, 1, "?"));
  RequireOk(rig.Start());
  const std::size_t offset = BatchOf({"two"}).view().rfind("two");
  CheckError(PartOf(rig.log(), 0, offset, 3).status(), ErrorCode::kDamaged, "is damaged at byte 0");
  CHECK(Unwrap(PartOf(rig.log(), 1, offset, 3)).view() == "two");
}

}  // namespace
}  // namespace braid::testing
