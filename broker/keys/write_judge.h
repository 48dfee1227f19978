// Decides whether batches meet their conditions and fit their keys' limit, for one round of a WriteGate.
//
// A round starts from an index that holds every earlier write. Whether a batch that passes is then stored is up to the
// log: it may be a retry, or out of order. So a later batch of the round is judged only if the verdict would be the
// same either way.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "braid/error.h"
#include "broker/keys/keyed_append.h"
#include "broker/keys/partition_index.h"

namespace braid {

class RowIndex;

class WriteJudge {
 public:
  // `rows` is `index` on a table, and null on a stream.
  WriteJudge(const HubSettings& hub, PartitionIndex& index, RowIndex* rows, const LogBounds& bounds)
      : hub_(hub), index_(index), rows_(rows), bounds_(bounds) {}

  // False if the batch must wait for the next round. Otherwise sets its `refusal` if it may not be stored.
  // No key held more than `largest` when the round began.
  absl::StatusOr<bool> Judge(KeyedAppend& append, std::uint64_t limit, std::uint64_t largest);

 private:
  using KeyText = absl::string_view;
  using RowId = std::pair<KeyText, KeyText>;

  struct KeyState {
    std::uint64_t incoming = 0;  // All the batch's bytes for it.
    bool near_limit = false;     // If not, the two below are relative, and count no row as replaced.
    std::uint64_t bytes_before = 0;
    std::uint64_t bytes = 0;
  };
  struct RowState {
    std::uint32_t bytes = 0;           // 0 if it is not there.
    std::optional<Sequence> sequence;  // Nothing if this batch wrote it.
  };
  // What the batch in hand has done so far.
  struct Trial {
    std::uint64_t limit = 0;
    absl::flat_hash_map<KeyText, KeyState> keys;
    absl::flat_hash_map<RowId, RowState> rows;
    std::vector<RefusedEvent> refused;
  };

  absl::Status MeasureKeys(Trial& trial, std::string_view records, std::uint64_t largest);
  // As Judge(), for one event.
  absl::StatusOr<bool> JudgeEvent(Trial& trial, const Record& record, RowCondition condition);
  absl::StatusOr<RowState> StateOfRow(const Trial& trial, const RowChange& change);
  std::string ExplainConflict(const RowChange& change, RowCondition condition, const RowState& row) const;

  const HubSettings& hub_;
  PartitionIndex& index_;
  RowIndex* const rows_;
  const LogBounds bounds_;

  // Of the batches that have passed.
  std::vector<Buffer> records_;
  absl::flat_hash_map<KeyText, std::uint64_t> most_growth_;
  absl::flat_hash_set<RowId> touched_rows_;
};

}  // namespace braid
