#include "cli/bench/bench_run.h"

#include <deque>
#include <functional>
#include <future>

#include "cli/bench/load_reader.h"
#include "cli/shell/output.h"
#include "cli/shell/progress_bar.h"
#include "cli/shell/stop_signal.h"
#include "protocol/error.h"

namespace braid::cli {
namespace {

constexpr Duration kBenchDeliveryTimeout = std::chrono::seconds(30);
constexpr Duration kBenchWatchInterval = std::chrono::milliseconds(100);
constexpr Duration kIndexWatchInterval = std::chrono::milliseconds(2);

using BenchTasks = std::vector<std::shared_future<absl::Status>>;

// The connection may have died with a broker that has since come back.
absl::StatusOr<HubInfo> ShowHubPatiently(const Admin& admin, const HubInfo& before) {
  const std::string& name = before.settings.name;
  const BenchClock::time_point deadline = BenchClock::now() + kBenchDeliveryTimeout;
  for (;;) {
    absl::StatusOr<HubInfo> hub = admin.ShowHub(name);
    if (hub.ok() && hub->id != before.id) return Error(ErrorCode::kUnknownHub, "hub '{}' was deleted meanwhile", name);
    if (hub.ok() || !IsRetriable(hub.status()) || BenchClock::now() > deadline || WaitForStop(kBenchWatchInterval)) {
      return hub;
    }
  }
}

// Of the events that were there `after` the sending, since others may go on adding theirs.
std::uint64_t EventsNotIndexed(const HubInfo& after, const HubInfo& now) {
  std::uint64_t events = 0;
  for (const PartitionInfo& partition : now.partitions) {
    const Sequence end = std::min(partition.next, after.partitions.at(partition.id).next);
    events += end - std::min(partition.indexed.value_or(end), end);
  }
  return events;
}

class BenchRun {
 public:
  BenchRun(const BenchPlan& plan, const HubInfo& hub) : plan_(plan), hub_(hub), workload_(plan.workload) {}
  BenchRun(const BenchRun&) = delete;
  BenchRun& operator=(const BenchRun&) = delete;
  ~BenchRun() {
    for (LoadSender& sender : senders_) sender.Abort();
    for (std::size_t i = 0; i < reading_.size(); ++i) readers_[i].Abort();
  }

  absl::Status Send() {
    for (std::uint32_t i = 0; i < plan_.readers; ++i) readers_.emplace_back(workload_, hub_, i, plan_.readers);
    const ProducerOptions options{
        .connection = plan_.connection, .delivery_timeout = kBenchDeliveryTimeout, .stop_on_failure = true};
    for (std::uint32_t i = 0; i < plan_.workload.producers; ++i) {
      BRAID_ASSIGN_OR_RETURN(Producer producer, Producer::Open(hub_.settings.name, options));
      senders_.emplace_back(std::move(producer), workload_, i, plan_.pace);
    }
    if (plan_.read_alongside) BRAID_RETURN_IF_ERROR(StartReading());
    sending_started_ = BenchClock::now();
    for (LoadSender& sender : senders_) {
      sending_.emplace_back(std::async(std::launch::async, &LoadSender::Run, &sender, sending_started_));
    }
    return Await("Sending", sending_, [&] { return Sum(senders_, &LoadSender::acknowledged); });
  }

  absl::Status AwaitIndex(const Admin& admin, const HubInfo& after) {
    std::uint64_t left = EventsNotIndexed(after, after);
    for (BenchClock::time_point moved = BenchClock::now(); left > 0;) {
      WaitForStop(kIndexWatchInterval);
      BRAID_RETURN_IF_ERROR(FirstFailure());
      BRAID_ASSIGN_OR_RETURN(const HubInfo now, ShowHubPatiently(admin, hub_));
      const std::uint64_t before = std::exchange(left, EventsNotIndexed(after, now));
      if (left != before) moved = BenchClock::now();
      if (BenchClock::now() > moved + kBenchDeliveryTimeout) {
        return Error(ErrorCode::kTimedOut,
                     "the index of hub '{}' has stopped {} short of the end; see the broker's log", hub_.settings.name,
                     Counted(left, "event"));
      }
    }
    indexing_ = {.events = plan_.workload.events, .time = BenchClock::now() - sending_started_};
    return absl::OkStatus();
  }

  void StopReadersAt(const HubInfo& after) {
    for (LoadReader& reader : readers_) reader.StopAt(after);
  }

  absl::Status ReadUpTo(const HubInfo& after) {
    if (!plan_.read_alongside) {
      BRAID_RETURN_IF_ERROR(StartReading());
      StopReadersAt(after);
    }
    return Await("Reading", reading_, [&] { return Sum(readers_, &LoadReader::events_read); });
  }

  BenchResult Result() const {
    BenchResult result{.sending = PhaseOf(senders_, &LoadSender::acknowledged, sending_started_),
                       .indexing = indexing_,
                       .reading = PhaseOf(readers_, &LoadReader::events_read, reading_started_)};
    Checker all(workload_, hub_.settings.partitions);
    for (const LoadReader& reader : readers_) {
      all.Merge(reader.checker());
      result.first_skip.Update(reader.first_skip());
    }
    result.verdict = all.verdict();
    return result;
  }

 private:
  template <typename Worker>
  static std::uint64_t Sum(const std::deque<Worker>& workers, std::uint64_t (Worker::*count)() const) {
    std::uint64_t sum = 0;
    for (const Worker& worker : workers) sum += (worker.*count)();
    return sum;
  }

  template <typename Worker>
  static BenchPhase PhaseOf(const std::deque<Worker>& workers, std::uint64_t (Worker::*count)() const,
                            BenchClock::time_point started) {
    BenchPhase phase{.events = Sum(workers, count)};
    for (const Worker& worker : workers) {
      phase.time = std::max<std::chrono::duration<double>>(phase.time, worker.finished() - started);
      phase.latencies.Merge(worker.latencies());
    }
    return phase;
  }

  // The clock starts first, since a reader begins to fetch as soon as it is open.
  absl::Status StartReading() {
    reading_started_ = BenchClock::now();
    for (LoadReader& reader : readers_) {
      BRAID_RETURN_IF_ERROR(reader.Open(plan_.connection));
      reading_.emplace_back(std::async(std::launch::async, &LoadReader::Run, &reader));
    }
    return absl::OkStatus();
  }

  absl::Status FirstFailure() const {
    if (StopRequested()) return Error(ErrorCode::kCancelled, "interrupted");
    for (const BenchTasks* tasks : {&sending_, &reading_}) {
      for (const auto& task : *tasks) {
        if (task.wait_for(Duration::zero()) == std::future_status::ready) BRAID_RETURN_IF_ERROR(task.get());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Await(std::string label, const BenchTasks& tasks, const std::function<std::uint64_t()>& done) const {
    ProgressBar bar(std::move(label));
    for (const auto& task : tasks) {
      while (task.wait_for(kBenchWatchInterval) != std::future_status::ready) {
        BRAID_RETURN_IF_ERROR(FirstFailure());
        const std::uint64_t events = done();
        bar.Update(events, static_cast<double>(events) / static_cast<double>(plan_.workload.events));
      }
    }
    return FirstFailure();
  }

  const BenchPlan& plan_;
  const HubInfo& hub_;
  Workload workload_;
  std::deque<LoadSender> senders_;
  std::deque<LoadReader> readers_;
  BenchClock::time_point sending_started_;
  BenchClock::time_point reading_started_;
  std::optional<BenchPhase> indexing_;
  // Last, because destroying these waits for the threads that use the rest.
  BenchTasks sending_;
  BenchTasks reading_;
};

}  // namespace

absl::StatusOr<BenchResult> RunBenchPlan(const BenchPlan& plan, const Admin& admin, const HubInfo& hub) {
  BenchRun run(plan, hub);
  BRAID_RETURN_IF_ERROR(run.Send());
  BRAID_ASSIGN_OR_RETURN(const HubInfo after, ShowHubPatiently(admin, hub));
  // So that neither the consumers' time nor the index's counts a wait for the other.
  if (plan.read_alongside) run.StopReadersAt(after);
  if (after.settings.index) BRAID_RETURN_IF_ERROR(run.AwaitIndex(admin, after));
  BRAID_RETURN_IF_ERROR(run.ReadUpTo(after));
  return run.Result();
}

}  // namespace braid::cli
