#pragma once

#include <string>

#include "cli/advisor/advice.h"

namespace braid::cli {

// Each ends with a newline.
std::string AssessmentAsJson(const KeyAssessment& assessment);
std::string AdviceAsText(const AdviceRequest& request, const KeyAdvice& advice);

}  // namespace braid::cli
