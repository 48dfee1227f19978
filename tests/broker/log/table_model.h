// What a table's log must hold, whatever compaction has done.
#pragma once

#include <string>
#include <vector>

#include "tests/broker/log/log_rig.h"

namespace braid::testing {

HubSettings TableSettings(Duration retention);
Buffer BatchOfChanges(const std::vector<StoredEvent>& changes, ProducerStamp producer = {},
                      Compression compression = Compression::kNone);

// The newest change to each row that is not deleted, by sequence.
std::vector<StoredEvent> LiveRows(const std::vector<StoredEvent>& changes);
// Empty if `read`, which is all of a log with these bounds, is right for a table that was given `written`.
std::string FindTableFault(const std::vector<StoredEvent>& written, const std::vector<StoredEvent>& read,
                           const LogBounds& bounds);

// kHub as a table with a retention of a minute, and all that was written to it.
class TableRig : public LogRig {
 public:
  explicit TableRig(std::uint32_t seed = Seed());

  void Write(std::vector<StoredEvent> changes, Compression compression = Compression::kNone);
  // Each in a batch of its own, to the rows numbered from `from` up to `to`.
  void Put(int from, int to, std::size_t body_bytes = 200);
  void Delete(int from, int to);
  // Lets all that was written expire, and gives compaction its turns.
  void Expire(int turns = 3);
  void RequireRight();

  std::vector<StoredEvent> written;
};

}  // namespace braid::testing
