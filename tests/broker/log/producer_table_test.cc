#include "broker/log/producer_table.h"

#include "tests/broker/log/log_rig.h"

namespace braid::testing {
namespace {

TEST_CASE("a producer's batches are stored once and in order") {
  LogRig rig;
  RequireOk(rig.Start());
  const auto send = [&](std::int16_t epoch, std::int32_t number, bool oldest) {
    return rig.Append(BatchOf({"a", "b"}, {7, epoch, number}), oldest);
  };
  CheckError(send(0, 2, false).status(), ErrorCode::kOutOfOrder);  // Its first batch was refused, or is still to come.
  for (int i = 0; i < 6; ++i) CHECK(Unwrap(send(0, 2 * i, i == 0)).first == 2 * i);

  if (GENERATE(false, true)) rig.Restart(FakeDisk::Loss::kAll);
  for (int i = 1; i < 6; ++i) CHECK(Unwrap(send(0, 2 * i, false)).first == 2 * i);
  CheckError(send(0, 0, true).status(), ErrorCode::kOutOfOrder, "12 is next");  // Too old to be known.
  CheckError(send(0, 14, false).status(), ErrorCode::kOutOfOrder);
  CHECK(Unwrap(send(0, 14, true)).first == 12);  // It gave up on 12 and 13.
  CHECK(Unwrap(send(1, INT32_MAX, true)).first == 14);
  CHECK(Unwrap(send(1, 1, false)).first == 16);  // The numbers wrap.
  CheckError(send(0, 16, true).status(), ErrorCode::kProducerFenced);
  CHECK(rig.log().bounds().next == 18);
}

TEST_CASE("a retry in the same round as its original is stored once") {
  LogRig rig;
  RequireOk(rig.Start());
  rig.log().Append({BatchOf({"a"}, {7, 0, 0}), true}, [](const auto&) {});
  CHECK(Unwrap(rig.Append(BatchOf({"a"}, {7, 0, 0}))).first == 0);
  CHECK(rig.log().bounds().next == 1);
}

TEST_CASE("a partition remembers a bounded number of producers, the latest") {
  ProducerTable table;
  const Buffer batch = BatchOf({"a"}, {0, 0, 0});
  const BatchHeader header(batch.data());
  const auto known = [&](std::int64_t id) { return table.Get(id).Judge(header, false, false).ok(); };
  constexpr auto kMade = static_cast<std::int64_t>(3 * kProducersMax);
  for (std::int64_t id = 0; id < kMade; ++id) {
    ProducerState state;
    state.Record(header, {id, FromMicroseconds(id == kMade - 1 ? 1 : 0)});
    table.Put(id, state);
  }
  CHECK(known(kMade - kProducersMax));
  CHECK_FALSE(known(kMade - kProducersMax * 3 / 2));
  table.ForgetIdle(FromMicroseconds(1) + kProducerIdleMax);
  CHECK(known(kMade - 1));
  CHECK_FALSE(known(kMade - 2));
}

TEST_CASE("a one-off producer has one batch, which a crash does not forget") {
  LogRig rig;
  RequireOk(rig.Start());
  const ProducerStamp stamp{kOneOffIdMin, 3, 5};
  CHECK_FALSE(Unwrap(rig.log().Recall(stamp)).has_value());
  Unwrap(rig.Append(BatchOf({"before"})));
  CHECK(Unwrap(rig.Append(BatchOf({"a", "b"}, stamp))).first == 1);

  if (GENERATE(false, true)) rig.Restart(FakeDisk::Loss::kAll);
  CHECK(Unwrap(rig.log().Recall(stamp)).value().first == 1);
  CHECK(Unwrap(rig.Append(BatchOf({"a", "b"}, stamp))).first == 1);
  for (const ProducerStamp other : {ProducerStamp{kOneOffIdMin, 4, 5}, ProducerStamp{kOneOffIdMin, 3, 7}}) {
    CheckError(rig.log().Recall(other).status(), ErrorCode::kConflict);
    CheckError(rig.Append(BatchOf({"c"}, other)).status(), ErrorCode::kConflict);
  }
  CHECK(rig.log().bounds().next == 3);
}

TEST_CASE("one-off producers share a hub's allowance, and push out no other producer") {
  constexpr std::uint32_t kPartitions = 1000;
  constexpr auto kKept = static_cast<std::int64_t>(kHubOneOffsMax / kPartitions);
  constexpr auto kMade = static_cast<std::int64_t>(2 * kProducersMax);
  ProducerTable table(kPartitions);
  const Buffer batch = BatchOf({"a"}, {0, 0, 0});
  for (std::int64_t i = 0; i < kMade; ++i) {
    ProducerState state;
    state.Record(BatchHeader(batch.data()), {i, Timestamp()});
    table.Put(i == 0 ? 7 : kOneOffIdMin + i, state);
  }
  const auto known = [&](std::int64_t id) { return Unwrap(table.Get(id).JudgeOneOff({id, 0, 0})).has_value(); };
  CHECK(known(7));
  CHECK(known(kOneOffIdMin + kMade - kKept));
  CHECK_FALSE(known(kOneOffIdMin + kMade - kKept * 3 / 2));
}

TEST_CASE("a refusal is the answer only where the batch would have been stored") {
  LogRig rig;
  RequireOk(rig.Start());
  const auto refused = [&](ProducerStamp producer, bool oldest_unanswered) {
    return AwaitCallback<absl::StatusOr<Appended>>([&](auto done) {
      rig.log().Append({.batch = BatchOf({"row"}, producer),
                        .oldest_unanswered = oldest_unanswered,
                        .refusal = Error(ErrorCode::kInvalidArgument, "not wanted")},
                       std::move(done));
      rig.Commit();
    });
  };
  CheckError(refused({}, true).status(), ErrorCode::kInvalidArgument, "not wanted");
  Unwrap(rig.Append(BatchOf({"row"}, {7, 1, 0})));
  CHECK(Unwrap(refused({7, 1, 0}, true)).first == 0);
  CheckError(refused({7, 0, 1}, true).status(), ErrorCode::kProducerFenced);
  CheckError(refused({7, 1, 5}, false).status(), ErrorCode::kOutOfOrder);
  CheckError(refused({7, 1, 1}, true).status(), ErrorCode::kInvalidArgument, "not wanted");
  CHECK(rig.log().bounds().next == 1);
  CHECK(Unwrap(rig.Append(BatchOf({"row"}, {7, 1, 1}))).first == 1);
}

}  // namespace
}  // namespace braid::testing
