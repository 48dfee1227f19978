// Live rates of partitions and keys, and the copies of keys that are hot reads (docs/reference/heat.md).
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "broker/heat/heat_options.h"
#include "broker/heat/write_trace.h"
#include "protocol/wire/messages.h"

namespace braid {

class Flow;
class WriteClock;
struct CopiedKeys;
struct HeatContext;
struct HeatView;

// One query, and what it returned.
struct CountedQuery {
  std::string_view key;
  PartitionId partition = 0;
  std::size_t events = 0;
  std::size_t bytes = 0;
};

// One hub's heat. Safe to call from any thread, and quick. A hub without traffic holds no sketch, and is not ticked.
class HubHeat : public std::enable_shared_from_this<HubHeat> {
 public:
  HubHeat(std::shared_ptr<HeatContext> context, HubId hub, const HubSettings& settings);
  ~HubHeat();

  WriteTrace BeginWrite();
  // Once the log has answered, and before the writer is told. A write that failed may still have been stored.
  void EndWrite(PartitionId partition, const WriteTrace& trace, bool stored);
  // In a cluster: the partitions that this node has, and the events that another has stored in one of its own.
  void Hold(std::uint32_t partitions) { held_ = partitions; }
  void CountElsewhere(PartitionId partition, std::uint64_t events);
  void CountFetch(PartitionId partition, std::size_t events, std::size_t bytes);
  void CountQueries(std::span<const CountedQuery> queries);

  // Null if no key has copies. It is good only for requests that began before this call.
  std::shared_ptr<const CopiedKeys> copied_keys() const;
  // When the key index is turned on or off, or the hub is deleted.
  void DropCopies();

  bool tracked() const { return tracked_; }
  HeatView View();

 private:
  friend class Heat;

  struct Direction {
    mutable std::mutex mutex;
    std::unique_ptr<Flow> flow;  // Null while cold.
    std::atomic<std::uint32_t> stride = 1;
  };

  struct DroppedCopies;

  void Tick();
  Sampler NewSampler(const Direction& direction);
  void KeepTicking();

  // These need the direction's mutex. The first gives its flow, at the present time.
  Flow& Warm(Direction& direction);
  void Cool(Direction& direction, DroppedCopies& dropped);
  void CopyHotReads(DroppedCopies& dropped);
  void CopyOnly(const std::vector<std::string>& keys, DroppedCopies& dropped);

  const std::shared_ptr<HeatContext> context_;
  const bool tracked_;
  const bool feed_;
  const std::uint32_t partitions_;
  std::atomic<std::uint32_t> held_ = partitions_;
  std::atomic<std::uint64_t> seed_;
  std::atomic<bool> ticking_ = false;
  std::atomic<bool> copying_ = false;

  Direction reads_;  // Its mutex is taken first, and guards the next two.
  std::shared_ptr<const CopiedKeys> copied_;
  std::uint64_t copied_version_ = 0;  // Of the hot reads that they were made for.
  Direction writes_;
  std::shared_ptr<WriteClock> clock_;  // Null without copies. Changed under both mutexes.
};

// Safe to call from any thread.
class Heat {
 public:
  explicit Heat(HeatOptions options, unsigned network_threads = 1,
                std::function<SteadyTime()> clock = SteadyClock::now);

  std::shared_ptr<HubHeat> OpenHub(HubId hub, const HubSettings& settings);
  // About once a second: frees what has cooled.
  void Tick();

  // What is held of HeatOptions::sketch_memory and copy_memory.
  std::size_t sketch_bytes() const;
  std::size_t copy_bytes() const;

 private:
  const std::shared_ptr<HeatContext> context_;
};

}  // namespace braid
