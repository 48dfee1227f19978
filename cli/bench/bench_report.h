#pragma once

#include <string>

#include "cli/bench/bench_run.h"

namespace braid::cli {

// Each ends with a newline. Rates count the bytes of bodies only.
std::string BenchReportAsJson(const BenchPlan& plan, const HubSettings& hub, const BenchResult& result);
std::string BenchReportAsText(const BenchPlan& plan, const HubSettings& hub, const BenchResult& result);

}  // namespace braid::cli
