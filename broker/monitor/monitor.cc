#include "broker/monitor/monitor.h"

#include "broker/hub/hubs.h"
#include "broker/monitor/warnings.h"
#include "protocol/error.h"

namespace braid {
namespace {

// A node of very many partitions is looked at less often, so that looking takes a hundredth of a core.
constexpr int kLookRestFactor = 100;
constexpr Duration kLookRestMax = std::chrono::seconds(15);

std::vector<KeyHeat> HotOnes(std::vector<KeyHeat> keys) {
  std::erase_if(keys, [](const KeyHeat& key) { return !key.level.hot; });
  keys.shrink_to_fit();
  return keys;
}

}  // namespace

void Monitor::Tick() {
  if (SteadyClock::now() < next_look_.load()) return;
  next_look_ = SteadyTime::max();
  worker_.Post([this] { LookAround(); });
}

void Monitor::LookAround() {
  const SteadyTime began = SteadyClock::now();
  const std::vector<std::shared_ptr<Hub>> hubs = sources_.hubs.List();
  std::map<HubId, HubWatch> before = std::exchange(watches_, {});
  for (const std::shared_ptr<Hub>& hub : hubs) {
    HubWatch& watch = watches_[hub->id()] = std::move(before[hub->id()]);
    watch.Look(*hub, sources_.groups, SteadyClock::now());
  }
  large_keys_.Step(hubs, SteadyClock::now());
  next_look_ = began + std::min<SteadyClock::duration>((SteadyClock::now() - began) * kLookRestFactor, kLookRestMax);
}

void Monitor::Survey(std::vector<std::shared_ptr<Hub>> hubs, Callback<absl::StatusOr<NodeSurvey>> done) {
  if (++surveys_waiting_ > kSurveysWaitingMax) {
    --surveys_waiting_;
    done(Error(ErrorCode::kUnavailable, "{} requests for the broker's state are already waiting; try again",
               kSurveysWaitingMax));
    return;
  }
  worker_.Post([this, hubs = std::move(hubs), done = std::move(done)]() mutable {
    --surveys_waiting_;
    done(SurveyNow(std::move(hubs)));
  });
}

NodeSurvey Monitor::SurveyNow(std::vector<std::shared_ptr<Hub>> hubs) {
  NodeSurvey node{.version = BRAID_VERSION,
                  .facts = facts_,
                  .health = Health(),
                  .disk = sources_.disk(),
                  .connections = sources_.connections(),
                  .journal_syncs = sources_.logs.journal_syncs()};
  if (const Cluster* cluster = sources_.hubs.cluster()) node.cluster = cluster->Figures();
  node.warnings = NodeWarnings(node);
  node.hubs.reserve(hubs.size());
  for (std::shared_ptr<Hub>& hub : hubs) node.hubs.push_back(SurveyHub(std::move(hub)));
  return node;
}

HubSurvey Monitor::SurveyHub(std::shared_ptr<Hub> hub) {
  HubSurvey survey{.lag = watches_[hub->id()].Look(*hub, sources_.groups, SteadyClock::now())};
  HeatView heat = hub->heat()->View();
  for (PartitionId id = 0; id < hub->partition_count(); ++id) {
    survey.rates.events_in += heat.writes.partitions[id].events;
    survey.rates.bytes_in += heat.writes.partitions[id].bytes;
    survey.rates.events_out += heat.reads.partitions[id].events;
    survey.rates.bytes_out += heat.reads.partitions[id].bytes;
  }
  survey.hub = std::move(hub);
  survey.hot_writes = HotOnes(std::move(heat.writes.keys));
  survey.hot_reads = HotOnes(std::move(heat.reads.keys));
  survey.warnings = HubWarnings(survey, heat.writes, large_keys_, warn_after_);
  return survey;
}

}  // namespace braid
