// Recovery from a segment whose checksums have been put right. It serves only batches that are in the file.
#include "protocol/error.h"
#include "tests/fuzz/memory_log.h"
#include "tests/fuzz/mending.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {
namespace {

// Stamps each header as the log would, unless its checksum is odd. The log gives out sequences and times in order, and
// a checksum vouches for that, so the input chooses only the steps between them.
void StampHeaders(std::string& file) {
  Sequence next = 0;
  Timestamp enqueued = FromMicroseconds(1'800'000'000'000'000);
  for (std::size_t at = file.find(kStoredBatchMagic); at < file.size() && at + kStoredHeaderBytes <= file.size();
       at = file.find(kStoredBatchMagic, at + 1)) {
    const StoredBatch stored(&file[at]);
    if ((file[at + 7] & 1) != 0 || stored.header().span() < 1 || stored.size() < kStoredHeaderBytes) continue;
    StoreBigEndian(&file[at + kStoredPrefixBytes], next);
    next = stored.header().next();
    enqueued += Duration(file[at + 15] & 7);
    const auto position = static_cast<FilePosition>(at);
    const StoredPrefix prefix = StampBatch(MemoryLog::kFirstSegment.Salt(), position, enqueued,
                                           std::min(stored.durable_bytes(), position), stored.record_batch());
    std::ranges::copy(prefix, &file[at]);
    at += kStoredHeaderBytes - 1;
  }
}

}  // namespace

bool FuzzSegment(std::string_view input) {
  const unsigned how = TakeByte(input);
  std::string file(input);
  if ((how & 1) == 0) MendBatchChecksums(file);
  StampHeaders(file);
  MemoryLog log;
  log.Put(MemoryLog::kFirstSegment.Path(kSegmentSuffix), file);
  const SegmentId later{.hub = MemoryLog::kFirstSegment.hub, .first = Sequence{1} << 48};
  if ((how & 2) != 0) log.Put(later.Path(kSegmentSuffix), "");
  BRAID_CHECK(log.Start().ok());
  const Served served = log.ReadAll((how >> 2) * 16);
  for (const ServedBatch& batch : served.batches) BRAID_CHECK(file.find(batch.bytes.view()) != std::string::npos);
  log.CheckUsable(served);
  return !served.batches.empty();
}

}  // namespace braid::fuzz
