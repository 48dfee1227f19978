#include "broker/keys/write_judge.h"

#include "broker/keys/row_index.h"
#include "protocol/error.h"
#include "protocol/limits.h"
#include "protocol/text.h"

namespace braid {

absl::StatusOr<bool> WriteJudge::Judge(KeyedAppend& append, std::uint64_t limit, std::uint64_t largest) {
  BRAID_ASSIGN_OR_RETURN(Buffer records, RecordsOf(append.request.batch, kFrameBytesCeiling));
  Trial trial{.limit = limit};
  BRAID_RETURN_IF_ERROR(MeasureKeys(trial, records.view(), largest));

  RecordReader reader(records.view());
  auto next_condition = append.conditions.begin();
  for (Record record; trial.refused.size() < kRefusedEventsListedMax && reader.Next(record);) {
    const bool conditional =
        next_condition != append.conditions.end() && std::cmp_equal(next_condition->index, record.sequence_delta);
    if (!record.key) continue;
    BRAID_ASSIGN_OR_RETURN(const bool judged,
                           JudgeEvent(trial, record, conditional ? (next_condition++)->condition : RowCondition()));
    if (!judged) return false;
  }
  if (!trial.refused.empty()) {
    append.request.refusal = RefuseEvents(std::move(trial.refused));
    return true;
  }
  for (const auto& [key, state] : trial.keys)
    most_growth_[key] += state.bytes - std::min(state.bytes, state.bytes_before);
  for (const auto& [row, state] : trial.rows) touched_rows_.insert(row);
  records_.push_back(std::move(records));
  return true;
}

absl::Status WriteJudge::MeasureKeys(Trial& trial, std::string_view records, std::uint64_t largest) {
  RecordReader reader(records);
  for (Record record; reader.Next(record);) {
    if (record.key) trial.keys[ToAbsl(*record.key)].incoming += CountedBytes(record);
  }
  for (auto& [key, state] : trial.keys) {
    const auto grown = most_growth_.find(key);
    const std::uint64_t growth = grown == most_growth_.end() ? 0 : grown->second;
    if (largest + growth + state.incoming <= trial.limit) continue;
    BRAID_ASSIGN_OR_RETURN(const std::uint64_t bytes, index_.BytesOf(FromAbsl(key), bounds_));
    state.near_limit = bytes + growth + state.incoming > trial.limit;
    if (state.near_limit) state.bytes = state.bytes_before = bytes + growth;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> WriteJudge::JudgeEvent(Trial& trial, const Record& record, RowCondition condition) {
  using Kind = RowCondition::Kind;
  const RowChange change(record);
  const RowId id{ToAbsl(change.key), ToAbsl(change.sort_key)};
  KeyState& key = trial.keys.at(id.first);
  const auto refuse = [&](ErrorCode code, std::string message) {
    trial.refused.push_back({static_cast<std::uint32_t>(record.sequence_delta), code, std::move(message)});
    return true;
  };

  RowState row;
  if (rows_ != nullptr && (condition.kind != Kind::kNone || key.near_limit)) {
    if (condition.kind != Kind::kNone && touched_rows_.contains(id)) return false;
    BRAID_ASSIGN_OR_RETURN(row, StateOfRow(trial, change));
  }
  if ((condition.kind == Kind::kAbsent && row.bytes > 0) || (condition.kind == Kind::kExists && row.bytes == 0) ||
      (condition.kind == Kind::kSequence && row.sequence != condition.sequence)) {
    return refuse(ErrorCode::kConflict, ExplainConflict(change, condition, row));
  }

  const std::uint32_t bytes = rows_ != nullptr ? change.bytes : CountedBytes(record);
  const std::uint32_t freed = key.near_limit ? row.bytes : 0;
  // A write that adds nothing is allowed even to a key that a lowered limit has left too large.
  const bool tombstone = hub_.compact_after && !record.body;
  if (key.near_limit && !tombstone && bytes > freed && key.bytes + bytes - freed > trial.limit) {
    if (most_growth_.contains(id.first)) return false;
    return refuse(
        ErrorCode::kKeyFull,
        fmt::format("Partition key reached maximum size of {}: key {} of hub '{}' holds {}, and this would add {}",
                    FormatSize(trial.limit), Quote(change.key), hub_.name, FormatSize(key.bytes),
                    FormatSize(bytes - freed)));
  }
  key.bytes = key.bytes + bytes - freed;
  if (rows_ != nullptr) trial.rows[id] = {.bytes = bytes};
  return true;
}

absl::StatusOr<WriteJudge::RowState> WriteJudge::StateOfRow(const Trial& trial, const RowChange& change) {
  const RowId id{ToAbsl(change.key), ToAbsl(change.sort_key)};
  if (const auto written = trial.rows.find(id); written != trial.rows.end()) return written->second;
  if (touched_rows_.contains(id)) return RowState();  // It may be gone, so replacing it may free nothing.
  std::string value;
  BRAID_ASSIGN_OR_RETURN(const auto row, rows_->FindRow(rows_->RowName(change.key, change.sort_key), value));
  return row ? RowState{row->bytes, row->sequence} : RowState();
}

std::string WriteJudge::ExplainConflict(const RowChange& change, RowCondition condition, const RowState& row) const {
  std::string words = fmt::format("conflict: the row with key {}", Quote(change.key));
  if (!change.sort_key.empty()) words += fmt::format(" and sort key {}", Quote(change.sort_key));
  words += fmt::format(" in table '{}'", hub_.name);
  if (row.bytes == 0) return words + " does not exist";
  if (condition.kind == RowCondition::Kind::kAbsent) return words + " already exists";
  if (!row.sequence) return words + fmt::format(" has been written again since sequence {}", condition.sequence);
  return words + fmt::format(" has sequence {}, not {}", *row.sequence, condition.sequence);
}

}  // namespace braid
