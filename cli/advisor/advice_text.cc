// The advice for people: a table of every candidate, and then each one's reason and chart.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/advisor/advice_report.h"
#include "cli/shell/help.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid::cli {
namespace {

constexpr std::size_t kChartRowsMax = 32;
constexpr std::size_t kChartRowsOfMany = 11;
constexpr std::size_t kChartBarWidth = 40;
constexpr std::size_t kSmallChartWidth = 16;
constexpr std::size_t kChartedFieldsMax = 3;  // Of those that the user did not name.
constexpr std::size_t kTableKeyBytesMax = 24;

// All of them if there are no more than `most`. Otherwise `count`, at even steps from the fullest to the emptiest.
std::vector<PartitionId> PartitionsToChart(const std::vector<std::uint64_t>& loads, std::size_t most,
                                           std::size_t count) {
  std::vector<PartitionId> all(loads.size());
  std::iota(all.begin(), all.end(), 0);
  if (all.size() <= most) return all;
  std::ranges::stable_sort(all, std::greater(), [&](PartitionId partition) { return loads[partition]; });
  std::vector<PartitionId> chosen(count);
  for (std::size_t i = 0; i < count; ++i) chosen[i] = all[i * (all.size() - 1) / (count - 1)];
  return chosen;
}

// From 0 to `steps`, and 0 only for no load.
std::size_t BarLength(std::uint64_t load, std::uint64_t fullest, std::size_t steps) {
  return load == 0 ? 0 : std::max<std::size_t>(1, ((load * steps) + (fullest / 2)) / fullest);
}

std::string SmallLoadChart(const std::vector<std::uint64_t>& loads) {
  constexpr std::array<std::string_view, 9> kHeights{"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::uint64_t fullest = std::ranges::max(loads);
  std::string chart;
  for (const PartitionId partition : PartitionsToChart(loads, kSmallChartWidth, kSmallChartWidth)) {
    chart += kHeights.at(BarLength(loads[partition], fullest, kHeights.size() - 1));
  }
  return chart;
}

std::string LoadChart(const std::vector<std::uint64_t>& loads) {
  const std::uint64_t fullest = std::ranges::max(loads);
  Table table({{}, {"Partition", Table::Align::kRight}, {"Events", Table::Align::kRight}, {}});
  for (const PartitionId partition : PartitionsToChart(loads, kChartRowsMax, kChartRowsOfMany)) {
    std::string bar;
    for (std::size_t left = BarLength(loads[partition], fullest, kChartBarWidth); left > 0; --left) bar += "█";
    table.Add({"", std::to_string(partition), FormatCount(loads[partition]), bar});
  }
  if (loads.size() <= kChartRowsMax) return table.Render();
  return fmt::format("{}  These are {} of {} partitions, at even steps from the fullest to the emptiest. Empty: {}.\n",
                     table.Render(), kChartRowsOfMany, FormatCount(loads.size()),
                     FormatCount(std::ranges::count(loads, 0)));
}

std::string ShortenedKey(std::string_view key) {
  if (key.size() <= kTableKeyBytesMax) return std::string(key);
  std::size_t end = kTableKeyBytesMax - 3;
  while ((key[end] & 0xC0) == 0x80) --end;
  return fmt::format("{}...", key.substr(0, end));
}

std::string CandidateTable(const std::vector<KeyAssessment>& assessments) {
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"Key path"},
               {"Verdict"},
               {"Distinct", kRight},
               {"Missing", kRight},
               {"Largest key"},
               {"Share", kRight},
               {"Skew", kRight},
               {"Load"}});
  bool any_estimated = false;
  for (const auto& [candidate, figures, judgement] : assessments) {
    const std::string about = figures.values.estimated ? "~" : "";
    any_estimated |= figures.values.estimated;
    const bool keyed = figures.keyed() > 0;
    table.Add({FormatKeyCandidate(candidate), std::string(VerdictName(judgement.verdict)),
               about + FormatCount(figures.values.distinct), FormatCount(figures.count(KeyOutcome::kMissing)),
               ShortenedKey(figures.values.top_value), keyed ? about + FormatShare(figures.top_share()) : "",
               keyed ? fmt::format("{:.2f}", figures.skew()) : "", SmallLoadChart(figures.loads)});
  }
  return table.Render() + (any_estimated ? "~ marks an estimate, as is the largest key beside it.\n" : "");
}

std::string HubCreationLine(const KeyCandidate& candidate, Partitioning partitioning) {
  std::string line = fmt::format("braid hub create HUB --partitions {}", partitioning.partitions);
  if (partitioning.partitioner != Partitioning().partitioner) {
    line += fmt::format(" --partitioner {}", NameOf(partitioning.partitioner));
  }
  for (const KeyPath& path : candidate) line += " --key-path " + ShellWord(FormatKeyCandidate({path}));
  return Printable(line);
}

}  // namespace

std::string AdviceAsText(const AdviceRequest& request, const KeyAdvice& advice) {
  const KeyAssessment& best = advice.assessments.front();
  std::string text =
      fmt::format("{} on {}, with the {} partitioner. The best is first.\n\n{}", Counted(best.figures.events, "event"),
                  Counted(request.partitioning.partitions, "partition"), NameOf(request.partitioning.partitioner),
                  CandidateTable(advice.assessments));
  std::size_t place = 0;
  for (const auto& [candidate, figures, judgement] : advice.assessments) {
    text += fmt::format("\n{}: {}\n  {}\n", Printable(FormatKeyCandidate(candidate)), VerdictName(judgement.verdict),
                        WrapText(judgement.reason, 2));
    const bool charted = !request.candidates.empty() || place++ < kChartedFieldsMax;
    if (charted && figures.keyed() > 0) text += LoadChart(figures.loads);
  }
  if (best.judgement.verdict != KeyVerdict::kGood) return text;
  return fmt::format("{}\nOf the good keys, take the one whose events must stay in order. For the first:\n  {}\n", text,
                     HubCreationLine(best.candidate, request.partitioning));
}

}  // namespace braid::cli
