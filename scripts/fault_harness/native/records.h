// The events that the drivers send, and the history's records on standard output. ../history.py defines the records.
#pragma once

#include <absl/status/status.h>
#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "braid/consumer.h"

namespace braid::soak {

// Events of one key, with consecutive numbers and sequences. One that is not as it was sent has the number -1.
struct EventRun {
  PartitionId partition = 0;
  Sequence sequence = 0;
  std::string_view key;
  std::int64_t number = 0;
  std::int64_t count = 0;
};

// The same as body_of() in ../drivers/events.py.
void MakeBody(std::string& body, std::string_view key, std::int64_t number);
// Compares every body with what was sent.
std::vector<EventRun> RunsOf(const std::vector<ReceivedEvent>& events);

// On the monotonic clock, which all processes share.
double Seconds();
void SleepSeconds(double seconds);

void PrintRecord(std::string fields);
template <typename... Values>
void Record(fmt::format_string<Values...> fields, Values&&... values) {
  PrintRecord(fmt::format(fields, std::forward<Values>(values)...));
}
// For an error that no fault explains.
void RecordFailure(std::string_view client, const absl::Status& status);
// Whether the call succeeded. Records a failure if it never could.
bool Succeeded(std::string_view client, const absl::Status& status);

}  // namespace braid::soak
