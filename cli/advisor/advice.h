// Trying candidate keys on a sample, and ranking them.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/advisor/candidate.h"
#include "cli/advisor/judgement.h"
#include "cli/advisor/key_meter.h"
#include "cli/input/event_reader.h"

namespace braid::cli {

struct AdviceRequest {
  std::string file;  // "-" for standard input.
  InputOptions input;
  Partitioning partitioning;
  std::vector<KeyCandidate> candidates;  // None to try every field, and pairs if no field is good.
};

struct KeyAssessment {
  KeyCandidate candidate;
  KeyFigures figures;
  Judgement judgement;
};

struct KeyAdvice {
  std::vector<KeyAssessment> assessments;  // The best first. Never empty.
  std::vector<std::string> notes;          // What was not tried, and why.
};

absl::StatusOr<KeyAdvice> AdviseOnKeys(const AdviceRequest& request);

}  // namespace braid::cli
