#include "cli/bench/load_reader.h"

#include <algorithm>

#include "protocol/error.h"

namespace braid::cli {
namespace {

constexpr Duration kReaderOutageMax = std::chrono::seconds(30);
constexpr std::size_t kPolledEventsMax = 4096;
constexpr std::size_t kPrefetchDistance = 8;

}  // namespace

LoadReader::LoadReader(const Workload& workload, const HubInfo& before, std::uint32_t index, std::uint32_t count)
    : hub_(before.settings.name), checker_(workload, before.settings.partitions) {
  for (std::size_t i = index; i < before.partitions.size(); i += count) starts_.push_back(before.partitions[i]);
}

absl::Status LoadReader::Open(const ConnectionOptions& connection) {
  ReaderOptions options{.connection = connection, .from = Position::Latest()};
  for (const PartitionInfo& partition : starts_) options.partitions.push_back(partition.id);
  options.fetch = {.when_expired = LossPolicy::kSkip,
                   .when_damaged = LossPolicy::kSkip,
                   .on_skipped = [this](const SkippedEvents& skipped) { first_skip_.Update(skipped.cause); },
                   .outage_timeout = kReaderOutageMax};
  BRAID_ASSIGN_OR_RETURN(reader_, Reader::Open(hub_, options));
  for (const PartitionInfo& partition : starts_) {
    BRAID_RETURN_IF_ERROR(reader_->Seek(partition.id, Position::AtSequence(partition.next)));
  }
  return absl::OkStatus();
}

absl::Status LoadReader::Run() {
  while (!aborted_ && !ReachedEnds()) {
    // The timeout is for a position that reaches its end by a skip, with no event to return.
    BRAID_ASSIGN_OR_RETURN(const Events events,
                           reader_->Poll({.timeout = std::chrono::seconds(1), .events_max = kPolledEventsMax}));
    Take(events);
  }
  finished_ = BenchClock::now();
  return absl::OkStatus();
}

void LoadReader::StopAt(const HubInfo& after) {
  ends_ = after.partitions;
  ends_known_ = true;
  reader_->Wake();
}

void LoadReader::Abort() {
  aborted_ = true;
  reader_->Wake();
}

void LoadReader::Take(const Events& events) {
  const BenchClock::time_point now = BenchClock::now();
  std::uint64_t ours = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (i + kPrefetchDistance < events.size()) __builtin_prefetch(events[i + kPrefetchDistance].body.data());
    const ReceivedEvent& event = events[i];
    if (!checker_.Check(event.partition, event.key, event.body)) continue;
    ++ours;
    if (const auto sent = Workload::SentAt(event.body); sent != BenchClock::time_point()) latencies_.Record(now - sent);
  }
  events_read_ += ours;
}

bool LoadReader::ReachedEnds() const {
  return ends_known_ && std::ranges::all_of(reader_->progress(), [&](const PartitionProgress& partition) {
           return partition.position >= ends_[partition.partition].next;
         });
}

}  // namespace braid::cli
