#include "cli/bench/checker.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace braid::cli {
namespace {

constexpr std::uint64_t kWordBits = 64;

std::uint32_t LanesPerProducer(const WorkloadOptions& options, std::uint32_t partitions) {
  return options.keys != 0 ? options.keys : partitions;
}

// Its place among the events of all producers.
std::uint64_t IndexOf(const EventStamp& stamp, const WorkloadOptions& options) {
  return (std::uint64_t{stamp.number} * options.producers) + stamp.producer;
}

}  // namespace

Checker::Checker(const Workload& workload, std::uint32_t partitions)
    : workload_(&workload),
      lanes_per_producer_(LanesPerProducer(workload.options(), partitions)),
      lanes_(std::size_t{lanes_per_producer_} * workload.options().producers),
      seen_((workload.options().events / kWordBits) + 1) {}

std::uint64_t Checker::BytesNeeded(const WorkloadOptions& options, std::uint32_t partitions) {
  return (sizeof(Lane) * LanesPerProducer(options, partitions) * options.producers) + (options.events / 8);
}

bool Checker::IsAsSent(const EventStamp& stamp, std::optional<std::string_view> key, std::string_view body) const {
  const WorkloadOptions& options = workload_->options();
  if (body.size() != options.size || stamp.producer >= options.producers || IndexOf(stamp, options) >= options.events ||
      stamp.key >= std::max(options.keys, 1U)) {
    return false;
  }
  if (stamp.number % kComparedEvery != 0) return true;
  const std::size_t filler = body.size() >= kTimedBodyBytes ? kTimedBodyBytes : sizeof stamp;
  return key == workload_->KeyText(stamp.key) &&
         body.substr(filler) == std::string_view(workload_->blank_body()).substr(filler);
}

bool Checker::Check(PartitionId partition, std::optional<std::string_view> key, std::string_view body) {
  const WorkloadOptions& options = workload_->options();
  EventStamp stamp;
  if (body.size() < sizeof stamp) return false;
  std::memcpy(static_cast<void*>(&stamp), body.data(), sizeof stamp);
  if (stamp.run != options.run) return false;
  if (!IsAsSent(stamp, key, body)) {
    ++faults_.damaged;
    return true;
  }

  const std::uint64_t index = IndexOf(stamp, options);
  const std::uint64_t bit = std::uint64_t{1} << (index % kWordBits);
  std::uint64_t& word = seen_[index / kWordBits];
  if ((word & bit) != 0) {
    ++faults_.duplicated;
    return true;
  }
  word |= bit;

  Lane& lane =
      lanes_[(std::size_t{lanes_per_producer_} * stamp.producer) + (options.keys != 0 ? stamp.key : partition)];
  if (stamp.number < lane.next || (lane.next != 0 && lane.partition != partition)) {
    ++faults_.reordered;
  } else {
    lane = {.next = stamp.number + std::uint64_t{1}, .partition = partition};
  }
  return true;
}

void Checker::Merge(const Checker& other) {
  faults_.duplicated += other.faults_.duplicated;
  faults_.reordered += other.faults_.reordered;
  faults_.damaged += other.faults_.damaged;
  for (std::size_t i = 0; i < seen_.size(); ++i) {
    faults_.duplicated += std::popcount(seen_[i] & other.seen_[i]);
    seen_[i] |= other.seen_[i];
  }
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    if (other.lanes_[i].next == 0) continue;
    if (lanes_[i].next != 0) ++faults_.reordered;
    lanes_[i] = other.lanes_[i];
  }
}

Verdict Checker::verdict() const {
  Verdict verdict = faults_;
  verdict.lost = workload_->options().events;
  for (const std::uint64_t word : seen_) verdict.lost -= std::popcount(word);
  return verdict;
}

}  // namespace braid::cli
