#include "cli/bench/bench_report.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/hub_settings.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

std::uint64_t PerSecond(const BenchPhase& phase, std::size_t each) {
  return std::llround(static_cast<double>(phase.events) * static_cast<double>(each) / phase.time.count());
}

double InMilliseconds(std::chrono::nanoseconds time) { return std::chrono::duration<double, std::milli>(time).count(); }

// `format` is given p50, p99, p999 and the maximum.
std::string FormatLatencies(fmt::format_string<double, double, double, double> format, const LatencyHistogram& times) {
  return fmt::format(format, InMilliseconds(times.Quantile(0.5)), InMilliseconds(times.Quantile(0.99)),
                     InMilliseconds(times.Quantile(0.999)), InMilliseconds(times.max()));
}

// Formatted here because Boost.JSON writes 1.25 as 1.25E0.
std::string PhaseAsJsonFields(const BenchPhase& phase, std::size_t size, bool with_latencies) {
  const std::string latencies =
      with_latencies ? FormatLatencies(R"({{"p50":{:.4f},"p99":{:.4f},"p999":{:.4f},"max":{:.4f}}})", phase.latencies)
                     : "null";
  return fmt::format(R"("events":{},"seconds":{:.6f},"events_per_second":{},"bytes_per_second":{},"latency_ms":{})",
                     phase.events, phase.time.count(), PerSecond(phase, 1), PerSecond(phase, size), latencies);
}

std::string DescribeRate(const BenchPhase& phase, std::size_t size) {
  return fmt::format("{} events/s, {:.1f} MB/s, in {:.2f} s", FormatCount(PerSecond(phase, 1)),
                     static_cast<double>(PerSecond(phase, size)) / 1e6, phase.time.count());
}

std::string DescribeLatencies(const BenchPhase& phase) {
  return FormatLatencies("p50 {:.2f} ms, p99 {:.2f} ms, p99.9 {:.2f} ms, max {:.2f} ms", phase.latencies);
}

std::string DescribeWork(const BenchPlan& plan) {
  const WorkloadOptions& work = plan.workload;
  std::string text = fmt::format("{} of {}, {}", Counted(work.events, "event"), FormatSize(work.size),
                                 work.keys == 0 ? "no keys" : Counted(work.keys, "key"));
  if (work.skew > 0) text += fmt::format(" with skew {}", work.skew);
  text += ", " + Counted(work.producers, "producer");
  if (plan.read_alongside) text += ", " + Counted(plan.readers, "consumer");
  if (plan.pace.rate) text += fmt::format(", {} a second", FormatCount(*plan.pace.rate));
  if (plan.pace.one_at_a_time) text += ", one at a time";
  return text;
}

// In a catch-up read, the time from sending to reading says only how long the sending took.
bool HasReadLatencies(const BenchPlan& plan, const BenchResult& result) {
  return plan.read_alongside && result.reading.latencies.count() != 0;
}

}  // namespace

std::string BenchReportAsJson(const BenchPlan& plan, const HubSettings& hub, const BenchResult& result) {
  const std::size_t size = plan.workload.size;
  const Verdict& verdict = result.verdict;
  const std::string index = result.indexing ? "{" + PhaseAsJsonFields(*result.indexing, size, false) + "}" : "null";
  return fmt::format(R"({{"hub":{},"partitions":{},"durability":"{}","size":{},{},)"
                     R"("lost":{},"duplicated":{},"reordered":{},"damaged":{},"index":{},"read":{{"mode":"{}",{}}}}})"
                     "\n",
                     json::serialize(json::value(hub.name)), hub.partitions, NameOf(hub.durability), size,
                     PhaseAsJsonFields(result.sending, size, true), verdict.lost, verdict.duplicated, verdict.reordered,
                     verdict.damaged, index, plan.read_alongside ? "alongside" : "catch_up",
                     PhaseAsJsonFields(result.reading, size, HasReadLatencies(plan, result)));
}

std::string BenchReportAsText(const BenchPlan& plan, const HubSettings& hub, const BenchResult& result) {
  const Verdict& verdict = result.verdict;
  Table table(std::vector<Table::Column>(2));
  table.Add({"Hub", fmt::format("{}, {}, {}", hub.name, Counted(hub.partitions, "partition"), NameOf(hub.durability))});
  table.Add({"Work", DescribeWork(plan)});
  table.Add({"Produced", DescribeRate(result.sending, plan.workload.size)});
  table.Add({"Acknowledged after", DescribeLatencies(result.sending)});
  if (result.indexing) table.Add({"Produced and indexed", DescribeRate(*result.indexing, plan.workload.size)});
  table.Add({plan.read_alongside ? "Consumed" : "Catch-up read", DescribeRate(result.reading, plan.workload.size)});
  if (HasReadLatencies(plan, result)) table.Add({"Consumed after", DescribeLatencies(result.reading)});
  table.Add({"Checked", fmt::format("{} lost, {} duplicated, {} reordered, {} damaged", FormatCount(verdict.lost),
                                    FormatCount(verdict.duplicated), FormatCount(verdict.reordered),
                                    FormatCount(verdict.damaged))});
  return table.Render();
}

}  // namespace braid::cli
