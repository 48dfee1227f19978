#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cli/input/event_reader.h"

namespace braid::cli {

// The events that the broker refused while a send went on. It counts all, and names the first, in bounded memory.
class Refusals {
 public:
  struct Reason {
    InputPosition position;  // Of the first event that got it.
    std::string message;
  };

  // In the order of the input. `number` counts the events that were sent.
  void Add(std::uint64_t number, InputPosition position, const absl::Status& cause);
  // The reasons that are new since the last call.
  std::vector<Reason> TakeReasons() { return std::exchange(untold_, {}); }

  std::uint64_t count() const { return count_; }
  // Such as "lines 2, 5-9 and 300 more".
  std::string DescribeLines() const;

 private:
  // Events that follow each other.
  struct Run {
    InputPosition first;
    InputPosition last;
  };

  std::uint64_t count_ = 0;
  std::uint64_t unnamed_ = 0;
  std::uint64_t next_in_run_ = 0;
  std::vector<Run> runs_;
  std::set<std::string> messages_;
  std::vector<Reason> untold_;
};

}  // namespace braid::cli
