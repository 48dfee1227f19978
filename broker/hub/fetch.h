// Reading from several partitions of a hub at once, and waiting until that would give something.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "broker/hub/hub.h"
#include "broker/hub/hub_read.h"

namespace braid {

// Charges the partition's shards for what a reader was given from its log, and adds it to the hub's rates and counters.
// Returns the charge.
std::uint32_t CountDelivered(const Hub& hub, PartitionId partition, std::size_t events, std::size_t bytes);

class Fetch final : public HubRead, public std::enable_shared_from_this<Fetch> {
 public:
  Fetch(std::shared_ptr<const Hub> hub, std::vector<FetchEntry> entries, std::size_t bytes_max);

  std::size_t entry_count() const override { return entries_.size(); }
  std::size_t bytes_max() const override { return bytes_max_; }
  // Until there is something to read.
  bool Wait(Job wake) override;
  void StopWaiting() override;

  // For a caller that passes on only some of what is read, and calls CountDelivered() for that: the fetch itself then
  // charges nothing. Before Read().
  void LeaveCountingToCaller() { counts_ = false; }
  // Partitions that another node serves are read from there, and charged there, in place of being kNotOwner.
  void Forward() { forwards_ = hub_->cluster() != nullptr; }
  // Reads partitions in order until it has bytes_max(), which the last batch may overshoot. A partition gives no
  // more than its shards can pay for, or kThrottled.
  void Read(Callback<FetchReply> done);

 private:
  void Wake() override;
  absl::Status Check(PartitionId partition) const;
  // Returns the charge.
  std::uint32_t Count(FetchEntry entry, const Buffer& batches);
  void ReadOn();
  void ReadElsewhere(FetchEntry entry);

  const std::shared_ptr<const Hub> hub_;
  const std::vector<FetchEntry> entries_;
  const std::size_t bytes_max_;
  bool counts_ = true;
  bool forwards_ = false;

  Job wake_;
  std::atomic<bool> woken_ = false;
  std::size_t waiting_on_ = 0;  // How many of the entries.

  Callback<FetchReply> done_;
  FetchReply reply_;
  std::size_t next_entry_ = 0;
  std::size_t bytes_ = 0;
  std::atomic<bool> one_arrived_ = false;  // Of the read's result and the return of its call. The later one goes on.
};

}  // namespace braid
