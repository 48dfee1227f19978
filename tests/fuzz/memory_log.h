// One partition on a disk in memory, whose files a target may write, and what a reader then gets from it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/log/local_store.h"
#include "broker/log/segment_format.h"
#include "tests/broker/log/fake_disk.h"

namespace braid::fuzz {

struct ServedBatch {
  Sequence first = 0;
  Sequence next = 0;
  Buffer bytes;  // As stored.
  std::vector<std::string> bodies;
  bool sound = false;  // Whether its records can be read, and are as many as it says.
};

struct Served {
  std::vector<ServedBatch> batches;
  int damages = 0;
};

// Of a log without threads, to its end, going on past damage as it is told to. Each read must advance, and give whole
// batches that match their checksums.
Served ReadLog(PartitionLog& log, Sequence from, std::size_t bytes_max = kMiB);

class MemoryLog {
 public:
  static constexpr SegmentId kFirstSegment{.hub = HubId{1}};

  MemoryLog();

  // Makes the file, or replaces it.
  void Put(const std::string& path, const std::string& bytes);
  absl::Status Start();
  void Crash();
  // Marks, as the passing of time would.
  void Mark();
  // One event. Gives its sequence.
  Sequence Append(std::string_view body, ProducerStamp producer = {});
  Served ReadAll(std::size_t bytes_max) { return ReadLog(*log_, log_->bounds().first, bytes_max); }

  // Whatever was recovered, seeks must answer, and a new event must get a new sequence and outlive a crash.
  void CheckUsable(const Served& served);

  testing::FakeDisk disk{0};

 private:
  Timestamp now_ = FromMicroseconds(1'800'000'000'000'000);
  std::unique_ptr<LocalStore> store_;
  std::shared_ptr<PartitionLog> log_;
};

}  // namespace braid::fuzz
