#include "broker/amqp/event_hubs/link_address.h"
#include "broker/amqp/event_hubs/stored_event.h"
#include "protocol/units.h"
#include "tests/amqp/values.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

using amqp::Message;
using amqp::Value;

std::string AsDelivered(const GivenEvent& event) {
  BatchBuilder builder;
  builder.Add(event.key, event.body, event.properties);
  const Buffer batch = builder.Finish(Now());
  Record record;
  REQUIRE(RecordReader(batch.view().substr(kBatchHeaderBytes)).Next(record));
  amqp::MessageMaker maker;
  return fmt::to_string(fmt::join(maker.MessageOf(record, 41, Now(), nullptr), ""));
}

}  // namespace

TEST_CASE("every section of a message comes back as it was sent") {
  std::mt19937 random(Seed());
  for (int round = 0; round < 500; ++round) {
    const std::string bytes = RandomMessage(random);
    const Message sent = Unwrap(Message::Read(bytes));
    amqp::EventMaker maker;
    const std::string delivered = AsDelivered(Unwrap(maker.EventOf(sent)));
    const Message got = Unwrap(Message::Read(delivered));
    for (const auto section : {&Message::header, &Message::delivery_annotations, &Message::properties,
                               &Message::application_properties, &Message::footer}) {
      REQUIRE((got.*section).encoded() == (sent.*section).encoded());
    }
    REQUIRE(got.body == sent.body);
    REQUIRE(got.annotations.Items().ends_with(sent.annotations.Items()));
    REQUIRE(got.annotations.Find("x-opt-sequence-number").Signed() == 41);
  }
}

TEST_CASE("whatever bytes an event has, its message can be read") {
  std::mt19937 random(Seed());
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = RandomMessage(random);
    if (round % 2 == 0) Corrupt(bytes, random);
    amqp::EventMaker maker;
    const absl::StatusOr<Message> message = Message::Read(bytes);
    absl::StatusOr<GivenEvent> event = message.ok() ? maker.EventOf(*message) : message.status();
    if (!event.ok()) continue;
    std::vector<Property> properties(event->properties.begin(), event->properties.end());
    std::string body(event->body);
    Corrupt(round % 3 == 0 || properties.empty() ? body : properties.back().value, random);
    RequireOk(Message::Read(AsDelivered({.key = "\xff", .body = body, .properties = properties})).status());
  }
}

TEST_CASE("a value that lies or nests too deep is refused") {
  using std::string_literals::operator""s;
  std::string deep = "\x45";
  for (int level = 0; level <= amqp::kNestingMax; ++level) {
    std::string outer;
    amqp::Writer(outer).PutList(amqp::Encoded{deep});
    RequireOk(amqp::CheckValues(deep));
    deep = outer;
  }
  CheckError(amqp::CheckValues(deep), ErrorCode::kMalformed, "nested over 64 deep");
  CheckError(amqp::CheckValues("\xb0\x7f\xff\xff\xff"), ErrorCode::kMalformed, "more bytes than were sent");
  CheckError(amqp::CheckValues("\xf0\0\0\0\5\xff\xff\xff\xff\x40"s), ErrorCode::kMalformed, "count");
  CheckError(amqp::CheckValues("\xc1\2\1\x40"), ErrorCode::kMalformed, "count");
  CheckError(amqp::CheckValues("\xa1\1\xff"), ErrorCode::kMalformed, "UTF-8");
  CheckError(amqp::CheckValues(std::string(1000, '\0')), ErrorCode::kMalformed, "no known type");
}

TEST_CASE("a selector gives the first event that is wanted") {
  const auto start = [](const std::string& selector) {
    std::string map;
    amqp::Writer(map).PutMap(amqp::Symbol{"apache.org:selector-filter:string"}, "amqp.annotation.x-opt-" + selector);
    std::string_view bytes = map;
    return amqp::StartOf(*Value::Take(bytes));
  };
  CHECK(Unwrap(start("offset > '-1'")).kind == Position::Kind::kEarliest);
  CHECK(Unwrap(start("offset >= '@latest'")).kind == Position::Kind::kLatest);
  CHECK(Unwrap(start("offset > '7'")).sequence == 8);
  CHECK(Unwrap(start("sequence-number>=7")).sequence == 7);
  CHECK(Unwrap(start("sequence-number > '9223372036854775807'")).sequence == INT64_MAX);
  CHECK(Unwrap(start("enqueued-time > '1000'")).time == Timestamp(Duration(1001)));
  for (const char* bad : {"offset < '7'", "offset > 'x'", "offset > '-2'", "colour > '7'", ""}) {
    CheckError(start(bad).status(), ErrorCode::kInvalidArgument, "is not a position");
  }
}

}  // namespace braid::testing
