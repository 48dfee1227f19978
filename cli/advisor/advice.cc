#include "cli/advisor/advice.h"

#include <algorithm>

#include "cli/advisor/sample.h"
#include "protocol/error.h"

namespace braid::cli {
namespace {

constexpr std::size_t kPairedFieldsMax = 12;
constexpr std::size_t kPairsReportedMax = 10;

void RankBestFirst(std::vector<KeyAssessment>& assessments) {
  std::ranges::stable_sort(assessments, {}, [](const KeyAssessment& each) {
    return std::pair(each.judgement.verdict, each.judgement.cost);
  });
}

// One reading of the sample, for these candidates or, without any, for every field.
class KeyTrial {
 public:
  KeyTrial(const std::vector<KeyCandidate>& candidates, Partitioning partitioning)
      : partitioning_(partitioning), discover_(candidates.empty()), reader_(discover_) {
    for (const KeyCandidate& candidate : candidates) {
      std::vector<std::size_t> fields;
      for (const KeyPath& path : candidate) fields.push_back(reader_.Watch(path));
      Enter(std::move(fields));
    }
  }

  absl::Status operator()(std::string_view body) {
    BRAID_RETURN_IF_ERROR(reader_.Read(body));
    while (discover_ && entrants_.size() < reader_.size()) Enter({entrants_.size()});
    for (Entrant& entrant : entrants_) entrant.meter.Add(reader_.KeyOf(entrant.fields));
    return absl::OkStatus();
  }

  std::vector<KeyAssessment> Assess(std::uint64_t events) const {
    std::vector<KeyAssessment> assessments;
    for (const Entrant& entrant : entrants_) {
      KeyAssessment assessment{.figures = entrant.meter.Figures(events)};
      // An object's fields speak for it.
      if (discover_ && reader_.has_children(entrant.fields.front()) && assessment.figures.keyed() == 0) continue;
      for (const std::size_t field : entrant.fields) assessment.candidate.push_back(reader_.path(field));
      assessment.judgement = Judge(assessment.figures);
      assessments.push_back(std::move(assessment));
    }
    RankBestFirst(assessments);
    return assessments;
  }

  bool left_out_fields() const { return reader_.left_out_fields(); }

 private:
  struct Entrant {
    std::vector<std::size_t> fields;
    KeyMeter meter;
  };

  void Enter(std::vector<std::size_t> fields) {
    entrants_.push_back({std::move(fields), KeyMeter(partitioning_, budget_)});
  }

  Partitioning partitioning_;
  bool discover_;
  FieldReader reader_;
  ExactBudget budget_;
  std::vector<Entrant> entrants_;
};

// A path that no event has is likely misspelt.
void SuggestSpelling(KeyAssessment& assessment, std::string_view first_event) {
  if (assessment.figures.count(KeyOutcome::kMissing) != assessment.figures.events) return;
  KeyExtractor extractor(assessment.candidate);
  if (const auto key = extractor.Extract(first_event); key.ok() && !key->has_value()) {
    assessment.judgement.reason += fmt::format(" In the first event, {}.", extractor.WhyMissing());
  }
}

absl::StatusOr<KeyAdvice> TryCandidates(const AdviceRequest& request, EventSample& sample) {
  KeyTrial trial(request.candidates, request.partitioning);
  BRAID_RETURN_IF_ERROR(sample.Read(std::ref(trial)));
  KeyAdvice advice{trial.Assess(sample.events())};
  for (KeyAssessment& assessment : advice.assessments) SuggestSpelling(assessment, sample.first_event());
  if (trial.left_out_fields()) {
    advice.notes.push_back(
        fmt::format("some fields were left out: the limits are {} fields, {} levels and {} bytes of path. Name others "
                    "with --key-path",
                    kFoundFieldsMax, kFoundFieldDepthMax, kFoundPathBytesMax));
  }
  return advice;
}

// A constant adds nothing to a pair, and a pair is as unique, and as often missing, as either of its fields.
bool IsWorthPairing(const KeyFigures& figures) {
  return figures.values.distinct > 1 && !IsNearlyUnique(figures) && figures.keyed() > figures.events / 5 * 4;
}

std::vector<KeyCandidate> ChoosePairs(const std::vector<KeyAssessment>& ranked) {
  std::vector<const KeyPath*> paths;
  std::vector<KeyCandidate> pairs;
  for (const KeyAssessment& single : ranked) {
    if (paths.size() == kPairedFieldsMax || !IsWorthPairing(single.figures)) continue;
    for (const KeyPath* better : paths) pairs.push_back({*better, single.candidate.front()});
    paths.push_back(&single.candidate.front());
  }
  return pairs;
}

absl::Status TryPairs(Partitioning partitioning, EventSample& sample, KeyAdvice& advice) {
  const std::vector<KeyCandidate> pairs = ChoosePairs(advice.assessments);
  if (pairs.empty() || sample.events() < EventsNeededToJudge(partitioning.partitions)) return absl::OkStatus();
  if (!sample.can_read_again()) {
    advice.notes.push_back(
        fmt::format("no single field is good, but pairs need a second reading, and {} holds more than the {} that is "
                    "kept of a pipe. Give a file, or name pairs as --key-path P1+P2",
                    sample.name(), FormatSize(kPipedBytesKeptMax)));
    return absl::OkStatus();
  }
  KeyTrial trial(pairs, partitioning);
  BRAID_RETURN_IF_ERROR(sample.ReadAgain(std::ref(trial)));
  std::vector<KeyAssessment> ranked = trial.Assess(sample.events());
  ranked.resize(std::min(ranked.size(), kPairsReportedMax));
  std::ranges::move(ranked, std::back_inserter(advice.assessments));
  RankBestFirst(advice.assessments);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<KeyAdvice> AdviseOnKeys(const AdviceRequest& request) {
  const bool every_field = request.candidates.empty();
  BRAID_ASSIGN_OR_RETURN(EventSample sample, EventSample::Open(request.file, request.input, every_field));
  for (const KeyCandidate& candidate : request.candidates) {
    for (const KeyPath& path : candidate) {
      if (const absl::Status known = sample.CheckKeyPath(path); !known.ok()) return WithContext(known, sample.name());
    }
  }
  BRAID_ASSIGN_OR_RETURN(KeyAdvice advice, TryCandidates(request, sample));
  if (sample.events() == 1 && sample.first_event().starts_with('[') && request.input.format != InputFormat::kJson) {
    return Error(ErrorCode::kInvalidArgument, "{} is one array; if its elements are the events, add --format json",
                 sample.name());
  }
  if (advice.assessments.empty()) {
    return Error(ErrorCode::kInvalidArgument, "the events of {} have no fields to rank{}", sample.name(),
                 advice.notes.empty() ? "" : "; " + advice.notes.front());
  }
  if (every_field && advice.assessments.front().judgement.verdict != KeyVerdict::kGood) {
    BRAID_RETURN_IF_ERROR(TryPairs(request.partitioning, sample, advice));
  }
  return advice;
}

}  // namespace braid::cli
