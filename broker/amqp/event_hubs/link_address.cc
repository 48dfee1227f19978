#include "broker/amqp/event_hubs/link_address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <vector>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::amqp {

absl::StatusOr<PartitionId> ParsePartitionId(std::string_view text) {
  PartitionId partition = 0;
  if (absl::SimpleAtoi(ToAbsl(text), &partition) && std::to_string(partition) == text) return partition;
  return Error(ErrorCode::kUnknownPartition, "there is no partition {}: partitions are numbered from 0", Quote(text));
}

absl::StatusOr<LinkAddress> LinkAddress::Parse(std::string_view path, bool client_sends) {
  const std::vector<absl::string_view> parts = absl::StrSplit(ToAbsl(path), absl::MaxSplits('/', 5));
  const auto has = [&](std::size_t index, absl::string_view word) {
    return absl::EqualsIgnoreCase(parts[index], word);
  };
  LinkAddress address{.hub = std::string(parts[0])};
  if (client_sends && parts.size() == 1) return address;
  if (client_sends && parts.size() == 3 && has(1, "Publishers")) {
    address.publisher = std::string(parts[2]);
    return address;
  }
  if (parts.size() != (client_sends ? 3 : 5) || !has(parts.size() - 2, "Partitions") ||
      !(client_sends || has(1, "ConsumerGroups"))) {
    return Error(
        ErrorCode::kNotFound, "{} is not an address; {}", Quote(path),
        client_sends ? "send to HUB or HUB/Partitions/ID" : "receive from HUB/ConsumerGroups/GROUP/Partitions/ID");
  }
  if (!client_sends) address.group = std::string(parts[2]);
  BRAID_ASSIGN_OR_RETURN(address.partition, ParsePartitionId(FromAbsl(parts.back())));
  return address;
}

absl::StatusOr<Position> StartOf(const Value& filters) {
  constexpr std::int64_t kMillisecondsMax = INT64_MAX / 1000 - 1;
  std::optional<std::string_view> selector;
  filters.ForEachEntry([&](const Value& /*name*/, const Value& filter) {
    if (!filter.is_null()) selector = filter.Bytes().value_or("");
  });
  if (!selector) return Position::Earliest();

  const std::size_t sign = std::min(selector->find('>'), selector->size());
  const absl::string_view field =
      absl::StripPrefix(absl::StripAsciiWhitespace(ToAbsl(selector->substr(0, sign))), "amqp.annotation.");
  absl::string_view operand = absl::StripPrefix(ToAbsl(selector->substr(sign)), ">");
  const int after = absl::ConsumePrefix(&operand, "=") ? 0 : 1;
  operand = absl::StripSuffix(absl::StripPrefix(absl::StripAsciiWhitespace(operand), "'"), "'");
  const bool by_place = field == "x-opt-offset" || field == "x-opt-sequence-number";
  if (by_place && operand == "@latest") return Position::Latest();
  if (std::int64_t number = 0; absl::SimpleAtoi(operand, &number)) {
    if (by_place && number == -1) return Position::Earliest();
    if (by_place && number >= 0) return Position::AtSequence(std::min(number, INT64_MAX - 1) + after);
    if (field == "x-opt-enqueued-time" || field == "x-opt-enqueuedtimeutc") {
      return Position::AtTime(Timestamp(Duration(std::clamp<std::int64_t>(number, -1, kMillisecondsMax) + after)));
    }
  }
  return Error(
      ErrorCode::kInvalidArgument,
      "the filter {} is not a position: compare x-opt-offset, x-opt-sequence-number or x-opt-enqueued-time, by > "
      "or >=, with a number from -1",
      Quote(*selector));
}

}  // namespace braid::amqp
