// Gets appends into the bucket: one object for all partitions, and then one record in etcd. Several flushes are
// uploaded side by side, and committed in order. Sequences are given out before the upload, so when a flush fails, all
// behind it fail too.
#pragma once

#include "broker/cluster/bucket/bucket_partition.h"

namespace braid {

// Safe to call from any thread.
class Flusher {
 public:
  explicit Flusher(BucketContext& context);
  ~Flusher() { Stop(); }

  void Add(std::shared_ptr<BucketPartition> partition, StagedAppend append);
  // No flush begins meanwhile.
  void Together(absl::FunctionRef<void()> append);
  // Waits until all that has been staged is answered.
  void Settle();
  // Answers everything.
  void Stop();

  std::uint64_t flushes() const { return flushes_; }

 private:
  using Queue = std::vector<std::pair<std::shared_ptr<BucketPartition>, StagedAppend>>;
  struct Flush {
    ObjectDraft draft;
    std::map<std::shared_ptr<BucketPartition>, StagedWrite> writes;
    std::promise<absl::Status> uploaded;
    absl::Status spoiled;
  };

  void RunStaging();
  void RunCommits();
  // Needs mutex_.
  Queue TakeQueued();
  void Begin(Queue taken);
  absl::Status Commit(Flush& flush);
  void SpoilAll(const absl::Status& cause);

  BucketContext& context_;
  std::atomic<std::uint64_t> flushes_ = 0;
  std::mutex staging_;  // Taken first.
  std::mutex mutex_;
  std::condition_variable changed_;
  Queue queue_;
  std::size_t queued_bytes_ = 0;
  int gatherers_ = 0;
  std::deque<std::shared_ptr<Flush>> flights_;
  std::uint64_t landed_ = 0;
  bool stopping_ = false;
  bool staged_all_ = false;
  WorkerPool uploaders_;
  std::thread stager_;
  std::thread committer_;
};

}  // namespace braid
