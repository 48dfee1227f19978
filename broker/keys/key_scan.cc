#include "broker/keys/key_scan.h"

#include <algorithm>

#include "broker/keys/key_context.h"
#include "protocol/error.h"

namespace braid {
namespace {

// For the index and for earlier scans. It is less than clients wait, so that no scan starts for one that has given up.
constexpr Duration kScanWaitMax = std::chrono::seconds(15);

bool IsLarger(const MeasuredKey& a, const MeasuredKey& b) {
  return std::tie(b.size.bytes, a.key, a.partition) < std::tie(a.size.bytes, b.key, b.partition);
}

// `largest.keys` is a heap with the smallest on top.
void OfferKey(LargestKeys& largest, std::size_t count, std::string_view key, PartitionId partition, Tally size) {
  ++largest.key_count;
  largest.total = largest.total + size;
  std::vector<MeasuredKey>& keys = largest.keys;
  if (keys.size() == count && size.bytes < keys.front().size.bytes) return;
  keys.push_back({std::string(key), partition, size});
  std::ranges::push_heap(keys, IsLarger);
  if (keys.size() <= count) return;
  std::ranges::pop_heap(keys, IsLarger);
  keys.pop_back();
}

// By the most that a key of each partition has ever held.
void SortByLargestKey(const HubKeys& keys, std::vector<KeyRange>& ranges) {
  absl::flat_hash_map<PartitionId, std::uint64_t> largest;
  for (const KeyRange& range : ranges) largest[range.partition] = keys.partition(range.partition).progress().largest;
  std::ranges::stable_sort(ranges, std::greater(), [&](const KeyRange& range) { return largest.at(range.partition); });
}

absl::StatusOr<LargestKeys> FindLargestNow(const HubKeys& keys, std::vector<KeyRange> ranges,
                                           std::span<const FetchEntry> ends, std::size_t count, SteadyTime deadline,
                                           std::optional<Duration> time_max) {
  if (SteadyClock::now() > deadline) {
    return Error(ErrorCode::kUnavailable, "the broker is still reading every key for earlier calls; try again later");
  }
  BRAID_RETURN_IF_ERROR(keys.AwaitIndex(ends, deadline));
  if (time_max) SortByLargestKey(keys, ranges);
  const SteadyTime stop = time_max ? SteadyClock::now() + *time_max : SteadyTime::max();
  LargestKeys largest;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_left = 0;
  for (const KeyRange& range : ranges) {
    const bool reads = &range == ranges.data() || SteadyClock::now() < stop;
    (reads ? bytes_read : bytes_left) += keys.partition(range.partition).log().bounds().bytes;
    if (!reads) continue;
    BRAID_RETURN_IF_ERROR(VisitKeySizes(
        keys, range, [&](std::string_view key, Tally size) { OfferKey(largest, count, key, range.partition, size); }));
  }
  BRAID_RETURN_IF_ERROR(keys.CheckReached(ends));  // Or else entries were being erased meanwhile.
  if (bytes_left > 0) largest.scanned = static_cast<double>(bytes_read) / static_cast<double>(bytes_read + bytes_left);
  std::ranges::sort_heap(largest.keys, IsLarger);
  return largest;
}

absl::StatusOr<std::vector<MeasuredKey>> MeasureKeysNow(const HubKeys& keys, std::vector<MeasuredKey> wanted) {
  for (MeasuredKey& each : wanted) {
    const std::uint64_t hash = StoreHash(each.key);
    BRAID_RETURN_IF_ERROR(VisitKeySizes(keys, {each.partition, {hash, hash}}, [&](std::string_view key, Tally size) {
      if (key == each.key) each.size = size;
    }));
  }
  return wanted;
}

}  // namespace

absl::Status VisitKeySizes(const HubKeys& keys, KeyRange range, PartitionIndex::SizeVisitor visit) {
  BRAID_ASSIGN_OR_RETURN(const KeyDatabase::Lease lease, keys.context().database.Use());
  KeyPartition& partition = keys.partition(range.partition);
  if (!partition.held()) return absl::OkStatus();
  BRAID_RETURN_IF_ERROR(partition.Save().status());
  return partition.index().VisitSizes(range.hashes, partition.log().bounds(), [&](std::string_view key, Tally size) {
    if (size.events > 0) visit(key, size);
  });
}

void FindLargestKeys(std::shared_ptr<HubKeys> keys, std::vector<KeyRange> ranges, std::size_t count,
                     Callback<absl::StatusOr<LargestKeys>> done, std::optional<Duration> time_max) {
  std::erase_if(ranges, [&](const KeyRange& range) { return !keys->partition(range.partition).held(); });
  std::vector<FetchEntry> ends;
  ends.reserve(ranges.size());
  for (const KeyRange& range : ranges) {
    ends.push_back({range.partition, keys->partition(range.partition).log().bounds().next});
  }
  WorkerPool& scanner = keys->context().scanner;
  scanner.Post([keys = std::move(keys), ranges = std::move(ranges), ends = std::move(ends), count, time_max,
                deadline = SteadyClock::now() + kScanWaitMax, done = std::move(done)]() mutable {
    done(FindLargestNow(*keys, std::move(ranges), ends, count, deadline, time_max));
  });
}

void MeasureKeys(std::shared_ptr<HubKeys> keys, std::vector<MeasuredKey> wanted,
                 Callback<absl::StatusOr<std::vector<MeasuredKey>>> done) {
  WorkerPool& readers = keys->context().readers;
  readers.Post([keys = std::move(keys), wanted = std::move(wanted), done = std::move(done)]() mutable {
    done(MeasureKeysNow(*keys, std::move(wanted)));
  });
}

}  // namespace braid
