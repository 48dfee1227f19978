// Reading a table's change feed after compaction has left gaps in it.
#include <absl/cleanup/cleanup.h>

#include <thread>

#include "tests/consumer/reading.h"

namespace braid::testing {
namespace {

// Rows "a" and "b" are left, at sequences 2 and 5. All before, between and after them is gone. With `emptied`, so are
// they. Returns the end of the log.
Sequence MakeCompactedTable(const BrokerProcess& broker, bool emptied) {
  HubSettings settings{.name = "hub", .partitions = 1};
  settings.keys.table = true;
  const Admin admin = broker.admin();
  Unwrap(admin.CreateHub(settings));
  Producer producer = broker.OpenProducer("hub");
  for (const char* key : {"a", "c", "a", "b", "c", "b", "c"}) Unwrap(producer.Send({key}, {.partition_key = key}));
  Unwrap(producer.Delete("c"));
  if (emptied) {
    for (const char* key : {"a", "b"}) Unwrap(producer.Delete(key));
  }
  const PartitionInfo written = Unwrap(admin.ShowHub("hub")).partitions.at(0);
  Unwrap(admin.UpdateHub("hub", {.retention = std::chrono::seconds(1)}));
  WaitUntil("the table is compacted", [&] { return Unwrap(admin.ShowHub("hub")).bytes < written.bytes / 2; });
  return written.next;
}

std::vector<Sequence> SequencesToTheEnd(Reader& reader) {
  std::vector<Sequence> sequences;
  WaitUntil("the reader has finished", [&] {
    for (const ReceivedEvent& event : Unwrap(reader.Poll({.timeout = kPatience, .events_max = 1}))) {
      sequences.push_back(event.sequence);
    }
    return reader.finished();
  });
  return sequences;
}

GroupPartition StandingOfGroup(const BrokerProcess& broker) {
  return Unwrap(broker.admin().ShowGroup("hub", "group")).partitions.at(0);
}

TEST_CASE("a reader starts anywhere in a compacted table, and finishes at its end") {
  const bool emptied = GENERATE(false, true);
  const BrokerProcess broker;
  const Sequence end = MakeCompactedTable(broker, emptied);
  for (Sequence from = 0; from <= end; ++from) {
    CAPTURE(emptied, from);
    std::vector<Sequence> expected{2, 5};
    std::erase_if(expected, [&](Sequence sequence) { return emptied || sequence < from; });
    Reader reader = broker.OpenReader("hub", {.from = Position::AtSequence(from), .stop_at_end = true});
    CHECK(SequencesToTheEnd(reader) == expected);
  }
}

TEST_CASE("a group's lag reaches zero though the last changes were compacted away") {
  const bool emptied = GENERATE(false, true);
  const CheckpointMode mode = GENERATE(CheckpointMode::kAutomatic, CheckpointMode::kManual);
  CAPTURE(emptied, mode);
  const BrokerProcess broker;
  MakeCompactedTable(broker, emptied);
  GroupConsumer consumer =
      Unwrap(GroupConsumer::Join("hub", "group", {.connection = broker.connection(), .checkpoints = mode}));
  const bool manual = mode == CheckpointMode::kManual;
  for (int row = 0; row < 2 && !emptied; ++row) {
    const Events events = Unwrap(consumer.Poll({.timeout = kPatience, .events_max = 1}));
    REQUIRE(events.size() == 1);
    if (manual) RequireOk(consumer.Checkpoint(*events.begin(), "noted"));
  }

  // One poll, which is still waiting when the checkpoint arrives.
  std::jthread poller([&] { consumer.Poll().IgnoreError(); });
  const absl::Cleanup wake = [&] { consumer.Wake(); };
  WaitUntil("there is no lag", [&] {
    const GroupPartition standing = StandingOfGroup(broker);
    return standing.checkpoint == standing.next && standing.lag == 0;
  });
  CHECK(StandingOfGroup(broker).metadata == (manual && !emptied ? "noted" : ""));
}

TEST_CASE("a gap is not checkpointed while an event before it is unfinished") {
  const BrokerProcess broker;
  const Sequence end = MakeCompactedTable(broker, false);
  GroupConsumer consumer = Unwrap(
      GroupConsumer::Join("hub", "group", {.connection = broker.connection(), .checkpoints = CheckpointMode::kManual}));
  const Events events = Unwrap(consumer.Poll({.timeout = kPatience}));
  REQUIRE(events.size() == 2);
  REQUIRE(consumer.progress().at(0).position == end);
  RequireOk(consumer.Checkpoint(*events.begin()));
  CHECK(Unwrap(consumer.Poll({.timeout = Duration(1)})).empty());
  CHECK(StandingOfGroup(broker).checkpoint == 3);
  RequireOk(consumer.Checkpoint(*std::next(events.begin())));
  CHECK(StandingOfGroup(broker).checkpoint == end);
}

}  // namespace
}  // namespace braid::testing
