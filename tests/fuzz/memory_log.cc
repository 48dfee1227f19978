#include "tests/fuzz/memory_log.h"

#include "protocol/error.h"

namespace braid::fuzz {
namespace {

ServedBatch Unpack(const Buffer& batches, StoredBatch stored) {
  BRAID_CHECK(VerifyBatch(stored.record_batch()).ok());
  ServedBatch batch{stored.header().first(), stored.header().next(),
                    batches.Slice({stored.record_batch().data() - kStoredPrefixBytes, stored.size()})};
  const absl::StatusOr<Buffer> records = RecordsOf(batches.Slice(stored.record_batch()), kMiB);
  if (!records.ok()) return batch;
  RecordReader reader(records->view());
  for (Record record; reader.Next(record);) batch.bodies.emplace_back(record.body.value_or(""));
  batch.sound = reader.finished() && std::ssize(batch.bodies) == stored.header().count();
  return batch;
}

}  // namespace

Served ReadLog(PartitionLog& log, Sequence from, std::size_t bytes_max) {
  Served served;
  while (from < log.bounds().next) {
    const auto read =
        AwaitCallback<absl::StatusOr<Buffer>>([&](auto done) { log.Read(from, bytes_max, std::move(done)); });
    if (!read.ok()) {
      const ErrorDetails error = DetailsOf(read.status());
      BRAID_CHECK(error.code == ErrorCode::kDamaged && error.resume > from);
      from = error.resume.value_or(from);
      ++served.damages;
      continue;
    }
    std::string_view rest = read->view();
    BRAID_CHECK(!rest.empty());
    while (const std::optional<StoredBatch> batch = StoredBatch::Take(rest)) {
      BRAID_CHECK(batch->header().next() > from);
      from = batch->header().next();
      served.batches.push_back(Unpack(*read, *batch));
    }
    BRAID_CHECK(rest.empty());
  }
  return served;
}

MemoryLog::MemoryLog() { BRAID_CHECK(disk.MakeDirectory(HubDirectory(kFirstSegment.hub)).ok()); }

void MemoryLog::Put(const std::string& path, const std::string& bytes) {
  BRAID_CHECK(disk.Open(path, Disk::IfMissing::kCreate).ok());
  disk.Overwrite(path, bytes);
}

absl::Status MemoryLog::Start() {
  const LogOptions options{.segment_bytes = 2 * kKiB,
                           .journal_bytes = 6 * kKiB,
                           .disk_reserve = 0,
                           .direct_bytes_min = 400,
                           .index_interval_bytes = 256,
                           .threads = false,
                           .clock = [this] { return now_; }};
  BRAID_ASSIGN_OR_RETURN(store_, LocalStore::Open(disk, options));
  const HubSettings hub{.name = "orders", .partitions = 1, .retention = std::nullopt};
  BRAID_ASSIGN_OR_RETURN(const auto logs, store_->OpenHub(kFirstSegment.hub, hub));
  log_ = logs.front();
  return store_->FinishRecovery(HubId{2});
}

void MemoryLog::Crash() {
  log_.reset();
  store_.reset();
}

void MemoryLog::Mark() {
  now_ += std::chrono::seconds(10);
  store_->Maintain();
}

Sequence MemoryLog::Append(std::string_view body, ProducerStamp producer) {
  BatchBuilder builder;
  builder.Add(std::nullopt, body);
  const auto stored = AwaitCallback<absl::StatusOr<Appended>>([&](auto done) {
    log_->Append({builder.Finish(now_, producer), true}, std::move(done));
    while (store_->CommitRound()) {
    }
  });
  BRAID_CHECK(stored.ok());
  return stored->first;
}

void MemoryLog::CheckUsable(const Served& served) {
  const LogBounds bounds = log_->bounds();
  const auto sought = AwaitCallback<absl::StatusOr<Sequence>>([&](auto done) { log_->Seek(now_, std::move(done)); });
  BRAID_CHECK(sought.ok() && *sought >= bounds.first && *sought <= bounds.next);
  const auto created = AwaitCallback<absl::StatusOr<std::optional<CreatedEvent>>>(
      [&](auto done) { log_->SeekCreated(now_, std::move(done)); });
  BRAID_CHECK(CodeOf(created.status()) != ErrorCode::kInternal);

  const Sequence added = Append("added");
  BRAID_CHECK(added == bounds.next && (served.batches.empty() || added >= served.batches.back().next));
  Crash();
  BRAID_CHECK(Start().ok());
  const Served again = ReadLog(*log_, added);
  BRAID_CHECK(again.batches.size() == 1 && again.batches[0].bodies == std::vector<std::string>{"added"});
}

}  // namespace braid::fuzz
