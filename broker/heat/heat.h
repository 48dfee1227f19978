// Live rates of partitions and keys.
#pragma once

#include <memory>

#include "broker/heat/heat_options.h"
#include "broker/heat/write_trace.h"
#include "protocol/messages.h"

namespace braid {

// One hub's heat. Safe to call from any thread, and quick.
class HubHeat {
 public:
  WriteTrace BeginWrite(PartitionId partition);
  // Once the log has answered, and before the writer is told. A write that failed may still have been stored.
  void EndWrite(PartitionId partition, const WriteTrace& trace, bool stored);
  // `batches` are as Fetched::batches.
  void CountFetch(PartitionId partition, Sequence from, const Buffer& batches);
  // When the key index is turned on or off, or the hub is deleted.
  void DropCopies();
};

class Heat {
 public:
  explicit Heat(HeatOptions options) : options_(options) {}

  std::shared_ptr<HubHeat> OpenHub(HubId hub, const HubSettings& settings);

 private:
  const HeatOptions options_;
};

}  // namespace braid
