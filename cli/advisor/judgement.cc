#include "cli/advisor/judgement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "cli/shell/output.h"
#include "protocol/limits.h"
#include "protocol/text.h"

namespace braid::cli {
namespace {

struct RiskBounds {
  double risky;
  double bad;

  KeyVerdict For(double value) const {
    if (value >= bad) return KeyVerdict::kBad;
    return value >= risky ? KeyVerdict::kRisky : KeyVerdict::kGood;
  }
};

constexpr RiskBounds kRefusedShareBounds{0.01, 0.2};
constexpr RiskBounds kTopShareBounds{0.2, 0.5};
constexpr RiskBounds kSkewBounds{1.3, 2};
constexpr double kStretchSkewRisky = 3;
constexpr double kUniqueShare = 0.95;
constexpr double kDominantOverMean = 3;  // A key that is no larger beside the others only shows that they are few.
constexpr std::uint64_t kValuesPerPartitionWanted = 5;
constexpr std::uint64_t kEventsPerPartitionWanted = 10;
constexpr std::uint64_t kJudgedEventsMin = 100;
// A smaller sample shows that a key has few values, or a dominant one, once they have come this often.
constexpr std::uint64_t kRepeatsThatConvince = 5;
constexpr std::uint64_t kEventsThatConvince = 10;

struct Finding {
  KeyVerdict verdict;
  std::string sentence;
};

double ShareOfEvents(const KeyFigures& figures, std::uint64_t count) {
  return static_cast<double>(count) / static_cast<double>(figures.events);
}

bool IsAmong(std::string_view value, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, PlainSpelling(value)) != words.end();
}

std::string DescribeDistinct(const ValueCounts& values) {
  return (values.estimated ? "about " : "") + Counted(values.distinct, "value");
}

std::optional<Finding> FindRefusals(const KeyFigures& figures) {
  const std::uint64_t refused = figures.events - figures.keyed();
  if (refused == 0) return std::nullopt;
  std::vector<std::string> causes;
  const auto add = [&](KeyOutcome outcome, std::string_view cause) {
    const std::uint64_t count = figures.count(outcome);
    if (count > 0) causes.push_back(fmt::format("{} in {}", cause, Counted(count, "event")));
  };
  add(KeyOutcome::kMissing, "missing, null or empty");
  add(KeyOutcome::kBoolean, "a boolean (true or false)");
  add(KeyOutcome::kObject, "an object");
  add(KeyOutcome::kArray, "an array");
  add(KeyOutcome::kTooLong, fmt::format("over the limit of {} for a key", FormatSize(Limits().key_length_max)));
  const bool wrong_type = figures.invalid() > figures.count(KeyOutcome::kTooLong);
  const double share = ShareOfEvents(figures, refused);
  return Finding{kRefusedShareBounds.For(share),
                 fmt::format("It is {}, so a hub would refuse {} of the events{}.", fmt::join(causes, " and "),
                             FormatShare(share), wrong_type ? ": only strings and numbers can be keys" : "")};
}

bool HasShownItsValues(const KeyFigures& figures) {
  return figures.keyed() >= std::max(kEventsThatConvince, kRepeatsThatConvince * figures.values.distinct);
}

std::optional<Finding> FindTooFewValues(const KeyFigures& figures) {
  const std::size_t partitions = figures.loads.size();
  const ValueCounts& values = figures.values;
  if (!HasShownItsValues(figures)) return std::nullopt;
  if (values.distinct == 1) {
    return Finding{KeyVerdict::kBad, fmt::format("It is a constant, always {}, so every event goes to one partition.",
                                                 Quote(values.top_value))};
  }
  if (values.distinct == 2) {
    return Finding{KeyVerdict::kBad,
                   fmt::format("It has only two values, {} and {}: a true/false key fills two partitions at most.",
                               Quote(values.first_values.at(0)), Quote(values.first_values.at(1)))};
  }
  if (values.distinct >= partitions) return std::nullopt;
  return Finding{KeyVerdict::kBad,
                 fmt::format("It has {}, too few for {}: {} would stay empty.", DescribeDistinct(values),
                             Counted(partitions, "partition"), FormatCount(std::ranges::count(figures.loads, 0)))};
}

// The skew, less what the fullest partition would get by chance from a perfect key in a sample of this size.
double LastingSkew(const KeyFigures& figures) {
  const auto partitions = static_cast<double>(figures.loads.size());
  const double mean = static_cast<double>(figures.keyed()) / partitions;
  const double spread = std::log(partitions) / mean;
  return figures.skew() - std::sqrt(2 * spread) - spread;
}

std::string DescribeSkew(const KeyFigures& figures) {
  return fmt::format("the fullest partition gets {:.2f} times the mean", figures.skew());
}

std::optional<Finding> FindDominantKey(const KeyFigures& figures) {
  const ValueCounts& values = figures.values;
  const double share = figures.top_share();
  const bool stands_out =
      share >= kTopShareBounds.bad || share * static_cast<double>(values.distinct) >= kDominantOverMean;
  const bool fills_a_partition = share * static_cast<double>(figures.loads.size()) >= 1;
  if (values.top_count < kEventsThatConvince || !stands_out) return std::nullopt;
  if (share < kTopShareBounds.risky && !fills_a_partition) return std::nullopt;
  return Finding{std::max({KeyVerdict::kRisky, kTopShareBounds.For(share), kSkewBounds.For(LastingSkew(figures))}),
                 fmt::format("One key dominates: {} has {}{} of the events, and {}.", Quote(values.top_value),
                             values.estimated ? "about " : "", FormatShare(share), DescribeSkew(figures))};
}

std::optional<Finding> FindSmallSample(const KeyFigures& figures) {
  const std::uint64_t needed = EventsNeededToJudge(figures.loads.size());
  if (figures.keyed() >= needed) return std::nullopt;
  return Finding{KeyVerdict::kRisky,
                 fmt::format("The sample is too small to judge: it has {} with this key, and {} or more are needed.",
                             Counted(figures.keyed(), "event"), FormatCount(needed))};
}

std::optional<Finding> FindUnevenLoad(const KeyFigures& figures) {
  const std::size_t partitions = figures.loads.size();
  const KeyVerdict verdict = kSkewBounds.For(LastingSkew(figures));
  if (figures.values.distinct < kValuesPerPartitionWanted * partitions && HasShownItsValues(figures)) {
    return Finding{
        std::max(verdict, KeyVerdict::kRisky),
        fmt::format("It has {}, too few to rely on an even load over {}: {}.", DescribeDistinct(figures.values),
                    Counted(partitions, "partition"), DescribeSkew(figures))};
  }
  if (verdict == KeyVerdict::kGood) return std::nullopt;
  return Finding{verdict, fmt::format("Its {} load the partitions unevenly: {}.", DescribeDistinct(figures.values),
                                      DescribeSkew(figures))};
}

// The first of these that applies says the most.
std::optional<Finding> FindPoorSpread(const KeyFigures& figures) {
  for (const auto find : {FindTooFewValues, FindDominantKey, FindSmallSample, FindUnevenLoad}) {
    if (std::optional<Finding> finding = find(figures)) return finding;
  }
  return std::nullopt;
}

std::optional<Finding> FindStretches(const KeyFigures& figures) {
  const auto partitions = static_cast<double>(figures.loads.size());
  // With few partitions, half way from even to all in one.
  const double bound = std::min(kStretchSkewRisky, (1 + partitions) / 2);
  if (figures.stretch_skew <= bound + figures.skew() - 1) return std::nullopt;
  return Finding{KeyVerdict::kRisky,
                 fmt::format("Its values come in long stretches, as dates do: of {} events in a row, one partition "
                             "takes {} on average. If they are sent in this order, partitions take turns to be busy.",
                             FormatCount(figures.stretch_events), FormatShare(figures.stretch_skew / partitions))};
}

std::optional<Finding> FindUniqueness(const KeyFigures& figures) {
  if (!IsNearlyUnique(figures)) return std::nullopt;
  return Finding{KeyVerdict::kRisky,
                 fmt::format("It is so unique ({} in {}) that it orders nothing, and a key's history is one event. "
                             "That suits a table's rows, or events that need no order.",
                             DescribeDistinct(figures.values), Counted(figures.keyed(), "event"))};
}

std::optional<Finding> FindPlaceholder(const KeyFigures& figures) {
  const ValueCounts& values = figures.values;
  if (!IsAmong(values.top_value,
               {"", "-", "?", "#n/a", "\\n", "n/a", "na", "nan", "nil", "none", "null", "undefined", "unknown"})) {
    return std::nullopt;
  }
  return Finding{KeyVerdict::kGood, fmt::format("{} may stand for a missing value, but is a key like any other.",
                                                Quote(values.top_value))};
}

std::optional<Finding> FindLookalike(const KeyFigures& figures) {
  if (figures.values.lookalike.empty()) return std::nullopt;
  return Finding{KeyVerdict::kGood,
                 fmt::format("{} differs from another value only in case or spaces, but is a separate key.",
                             Quote(figures.values.lookalike))};
}

Finding PraiseSpread(const KeyFigures& figures) {
  const bool by_chance = figures.skew() >= kSkewBounds.risky;
  return {KeyVerdict::kGood,
          fmt::format("Its {} spread well: {}{}.", DescribeDistinct(figures.values), DescribeSkew(figures),
                      by_chance ? ", which is largely chance in a sample of this size" : "")};
}

}  // namespace

std::string_view VerdictName(KeyVerdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"good", "risky", "bad"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Judgement Judge(const KeyFigures& figures) {
  const std::optional<Finding> refusals = FindRefusals(figures);
  if (figures.keyed() == 0) {
    return {KeyVerdict::kBad, refusals.value().sentence, std::numeric_limits<double>::infinity()};
  }
  const std::optional<Finding> stretches = FindStretches(figures);
  std::optional<Finding> spread = FindPoorSpread(figures);
  if (!spread && !stretches) spread = PraiseSpread(figures);

  std::vector<Finding> findings;
  for (const auto& finding :
       {spread, stretches, refusals, FindUniqueness(figures), FindPlaceholder(figures), FindLookalike(figures)}) {
    if (finding) findings.push_back(*finding);
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
  Judgement judgement{findings.front().verdict};
  for (const Finding& finding : findings) judgement.reason += (judgement.reason.empty() ? "" : " ") + finding.sentence;
  const double skew = stretches ? figures.stretch_skew : figures.skew();
  // Of two keys that spread alike, the one with more events to a value keeps more of them in order.
  const double uniqueness = static_cast<double>(figures.values.distinct) / static_cast<double>(figures.keyed());
  judgement.cost = (skew + figures.top_share() + uniqueness) / ShareOfEvents(figures, figures.keyed());
  return judgement;
}

std::uint64_t EventsNeededToJudge(std::size_t partitions) {
  return std::max(kJudgedEventsMin, kEventsPerPartitionWanted * partitions);
}

bool IsNearlyUnique(const KeyFigures& figures) {
  return figures.keyed() >= kJudgedEventsMin &&
         static_cast<double>(figures.values.distinct) >= kUniqueShare * static_cast<double>(figures.keyed());
}

std::string FormatShare(double share) {
  const double percent = share * 100;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  if (percent > 99 && percent < 100) return ">99%";
  return percent < 10 ? fmt::format("{:.2g}%", percent) : fmt::format("{:.0f}%", percent);
}

}  // namespace braid::cli
