// A broker with no socket, whose log and catalog are in memory, and which works and ages only when told to.
#pragma once

#include <memory>

#include "broker/net/session.h"
#include "broker/node/node_config.h"

namespace braid {
class Hub;
}

namespace braid::fuzz {

// It starts with these hubs, whose ids count from 1. The corpus depends on them, and on the key.
//   orders   A stream of 2 partitions, with some events of the key "ann".
//   rows     A table of 1 partition, keyed by /id and sorted by the number /n, with some rows of "ann".
//   social   A feed.
class MemoryBroker {
 public:
  static constexpr std::string_view kKeyName = "owner";
  static constexpr std::string_view kSecret = "only-for-the-fuzz-targets-0123456789";

  // Starting one costs as much as dozens of inputs, so they share it until it is worn, or those are changed.
  static MemoryBroker& Get(bool has_key);

  virtual ~MemoryBroker() = default;

  virtual std::shared_ptr<Session> Connect(ListenerKind listener) = 0;
  virtual std::shared_ptr<Hub> Find(std::string_view hub) = 0;

  // Runs posted jobs, commits and indexes until nothing is left to do. Only feeds may still be at work.
  virtual void Settle() = 0;
  // Fires the timers that are then due.
  virtual void Pass(Duration time) = 0;

  // Whether all of every memory budget is free.
  virtual bool HoldsNoMemory() = 0;
  // What was stored since the last call must be whole batches of sound records.
  virtual void CheckNewEvents() = 0;
};

}  // namespace braid::fuzz
