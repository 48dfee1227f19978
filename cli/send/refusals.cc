#include "cli/send/refusals.h"

#include "cli/shell/output.h"
#include "protocol/error.h"

namespace braid::cli {
namespace {

constexpr std::size_t kReasonsToldMax = 20;
constexpr std::size_t kRunsNamedMax = 50;

}  // namespace

void Refusals::Add(std::uint64_t number, InputPosition position, const absl::Status& cause) {
  ++count_;
  if (messages_.size() < kReasonsToldMax && messages_.insert(MessageOf(cause)).second) {
    untold_.push_back({position, MessageOf(cause)});
  }
  if (!runs_.empty() && number == next_in_run_) {
    runs_.back().last = position;
  } else if (runs_.size() < kRunsNamedMax) {
    runs_.push_back({position, position});
  } else {
    ++unnamed_;
    return;
  }
  next_in_run_ = number + 1;
}

std::string Refusals::DescribeLines() const {
  std::vector<std::string> runs;
  runs.reserve(runs_.size());
  for (const Run& run : runs_) {
    runs.push_back(FormatInputPosition(run.first) + (run.first == run.last ? "" : "-" + FormatInputPosition(run.last)));
  }
  return fmt::format("{} {}{}", count_ == 1 ? "line" : "lines", fmt::join(runs, ", "),
                     unnamed_ == 0 ? "" : fmt::format(" and {} more", FormatCount(unnamed_)));
}

}  // namespace braid::cli
