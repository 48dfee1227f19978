#include "scripts/fault_harness/native/records.h"

#include <algorithm>
#include <boost/json.hpp>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <thread>

namespace braid::soak {
namespace {

std::int64_t NumberOf(const ReceivedEvent& event, std::string& expected) {
  std::int64_t number = -1;
  std::from_chars(event.body.data(), event.body.data() + event.body.size(), number);
  if (number < 0 || !event.key) return -1;
  MakeBody(expected, *event.key, number);
  return event.body == expected ? number : -1;
}

}  // namespace

void MakeBody(std::string& body, std::string_view key, std::int64_t number) {
  const std::size_t size = 32 + (number % 37);
  body.assign(fmt::format_int(number).c_str()).append(":").append(key).append(" ");
  while (body.size() < size) body += body;
  body.resize(size);
}

std::vector<EventRun> RunsOf(const std::vector<ReceivedEvent>& events) {
  std::vector<EventRun> runs;
  std::string expected;
  for (const ReceivedEvent& event : events) {
    const std::int64_t number = NumberOf(event, expected);
    const std::string_view key = number < 0 ? std::string_view() : *event.key;
    EventRun* last = runs.empty() ? nullptr : &runs.back();
    if (last != nullptr && last->partition == event.partition && last->sequence + last->count == event.sequence &&
        last->key == key && last->number + last->count == number) {
      ++last->count;
    } else {
      runs.push_back({event.partition, event.sequence, key, number, 1});
    }
  }
  return runs;
}

double Seconds() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void SleepSeconds(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void PrintRecord(std::string fields) {
  fields.insert(0, "[").append("]\n");
  std::fwrite(fields.data(), 1, fields.size(), stdout);
  std::fflush(stdout);
}

void RecordFailure(std::string_view client, const absl::Status& status) {
  Record(R"("Failure","{}",{})", client, boost::json::serialize(boost::json::value(status.ToString())));
}

bool Succeeded(std::string_view client, const absl::Status& status) {
  if (status.ok()) return true;
  if (!IsRetriable(status) && CodeOf(status) != ErrorCode::kTimedOut) RecordFailure(client, status);
  SleepSeconds(0.2);
  return false;
}

}  // namespace braid::soak
