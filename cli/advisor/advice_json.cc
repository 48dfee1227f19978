#include <fmt/format.h>

#include "cli/advisor/advice_report.h"
#include "cli/input/json_text.h"

namespace braid::cli {
std::string AssessmentAsJson(const KeyAssessment& assessment) {
  const KeyFigures& figures = assessment.figures;
  std::vector<std::string> paths;
  paths.reserve(assessment.candidate.size());
  for (const KeyPath& path : assessment.candidate) paths.push_back(AsJsonString(path.text));
  return fmt::format(R"({{"key_path":{},"verdict":"{}","reason":{},"events":{},"missing":{},"invalid":{},)"
                     R"("distinct":{},"top_key":{},"top_share":{},"estimated":{},"skew":{},"stretch_skew":{},)"
                     R"("key_paths":[{}],"partition_events":[{}]}})"
                     "\n",
                     AsJsonString(FormatKeyCandidate(assessment.candidate)), VerdictName(assessment.judgement.verdict),
                     AsJsonString(assessment.judgement.reason), figures.events, figures.count(KeyOutcome::kMissing),
                     figures.invalid(), figures.values.distinct,
                     figures.keyed() == 0 ? "null" : AsJsonString(figures.values.top_value),
                     AsJsonDecimal(figures.top_share()), figures.values.estimated, AsJsonDecimal(figures.skew()),
                     figures.stretch_skew == 0 ? "null" : AsJsonDecimal(figures.stretch_skew), fmt::join(paths, ","),
                     fmt::join(figures.loads, ","));
}

}  // namespace braid::cli
