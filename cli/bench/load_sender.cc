#include "cli/bench/load_sender.h"

#include <sys/prctl.h>

#include <algorithm>
#include <thread>

namespace braid::cli {
namespace {

// Timing an event costs two readings of the clock and a callback, so a long run times only some. Events that are this
// close together travel in the same batches, and wait alike.
constexpr std::uint64_t kTimedEventsWanted = 50'000;
constexpr std::uint64_t kTimingStrideMax = 101;

constexpr auto kAbortCheckInterval = std::chrono::milliseconds(100);

}  // namespace

absl::Status LoadSender::Run(BenchClock::time_point start) {
  ::prctl(PR_SET_TIMERSLACK, 1UL);  // Or each sleep would add 50 microseconds to a latency.
  const std::uint64_t events = workload_->EventsOf(index_);
  const std::uint64_t stride =
      pace_.one_at_a_time ? 1 : std::clamp<std::uint64_t>(events / kTimedEventsWanted, 1, kTimingStrideMax);
  std::string body = workload_->blank_body();
  const Event event{.body = body};
  std::uint64_t next_timed = 0;
  absl::Status refusal;
  for (std::uint64_t number = 0; number < events; ++number) {
    const bool timed = number == next_timed;
    BenchClock::time_point since = pace_.rate ? WaitUntilDue(start, number) : BenchClock::time_point();
    if (timed && !pace_.rate) since = BenchClock::now();
    if (timed) next_timed += stride;

    const EventStamp stamp = workload_->StampFor(index_, number);
    Workload::WriteStamp(body, stamp, timed ? since : BenchClock::time_point());
    const SendOptions options{.partition_key = workload_->KeyText(stamp.key)};
    if (absl::Status sent = timed ? SendTimed(event, options, since) : producer_.Enqueue(event, options); !sent.ok()) {
      refusal = std::move(sent);
      break;
    }
  }
  absl::Status flushed = producer_.Flush();
  finished_ = BenchClock::now();
  flushed.Update(refusal);
  return flushed;
}

void LoadSender::Abort() {
  aborted_ = true;
  producer_.Abort();
}

BenchClock::time_point LoadSender::WaitUntilDue(BenchClock::time_point start, std::uint64_t number) {
  const std::uint64_t earlier_events = (number * workload_->options().producers) + index_;
  const std::chrono::duration<double> offset(static_cast<double>(earlier_events) / static_cast<double>(*pace_.rate));
  const BenchClock::time_point due = start + std::chrono::duration_cast<BenchClock::duration>(offset);
  while (last_clock_reading_ < due && !aborted_) {
    last_clock_reading_ = BenchClock::now();
    std::this_thread::sleep_for(std::min<BenchClock::duration>(due - last_clock_reading_, kAbortCheckInterval));
  }
  return due;
}

absl::Status LoadSender::SendTimed(const Event& event, const SendOptions& options, BenchClock::time_point since) {
  if (!pace_.one_at_a_time) {
    return producer_.Send(event, options, [this, since](const SendResult& result) {
      if (result.ok()) latencies_.Record(BenchClock::now() - since);
    });
  }
  const SendResult result = producer_.Send(event, options);
  if (result.ok()) latencies_.Record(BenchClock::now() - since);
  return result.status();
}

}  // namespace braid::cli
