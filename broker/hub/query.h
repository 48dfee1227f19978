// Answering a request's queries, once the key index has passed every write that was acknowledged before it.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "broker/hub/hub.h"
#include "broker/hub/hub_read.h"

namespace braid {

class Query final : public HubRead, public std::enable_shared_from_this<Query> {
 public:
  static absl::StatusOr<std::shared_ptr<Query>> Start(const Hub& hub, std::vector<KeyQuery> queries,
                                                      std::size_t bytes_max);

  std::size_t entry_count() const override { return entry_count_; }
  std::size_t bytes_max() const override { return bytes_max_; }
  bool Wait(Job wake) override;
  void StopWaiting() override;

  // kUnavailable if the index has not got there.
  void Read(Callback<absl::StatusOr<QueryReply>> done);

 private:
  Query(std::shared_ptr<HubKeys> keys, std::vector<KeyQuery> queries, std::size_t bytes_max);

  void Wake() override;

  const std::shared_ptr<HubKeys> keys_;
  std::vector<KeyQuery> queries_;
  std::vector<FetchEntry> ends_;
  const std::size_t bytes_max_;
  const std::size_t entry_count_;

  Job wake_;
  std::vector<PartitionId> waiting_on_;
  std::atomic<std::size_t> awaited_ = 1;  // Partitions, and one more until Wait() has asked them all.
};

}  // namespace braid
