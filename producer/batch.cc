#include "producer/batch.h"

#include <absl/strings/cord.h>

#include "protocol/error.h"
#include "protocol/limits.h"

namespace braid::sdk {
namespace {

constexpr const char* kMayBeStoredPayload = "braid/may-be-stored";

}  // namespace

std::vector<std::size_t> OutgoingBatch::Indexes() const {
  std::vector<std::size_t> indexes;
  indexes.reserve(count());
  for (std::size_t index = 0; index < added; ++index) {
    if (!removed.contains(index)) indexes.push_back(index);
  }
  return indexes;
}

void OutgoingBatch::Remove(std::map<std::size_t, absl::Status> failures) {
  const absl::StatusOr<Buffer> records = RecordsOf(encoded.empty() ? builder.Finish({}) : encoded, kFrameBytesCeiling);
  BRAID_CHECK(records.ok());
  encoded = {};
  builder = BatchBuilder(kBatchHeaderBytes + records->size());
  RecordReader reader(records->view());
  for (const std::size_t index : Indexes()) {
    Record record;
    BRAID_CHECK(reader.Next(record));
    if (failures.contains(index)) continue;
    builder.Add(record.key, record.body, DecodeProperties(record.encoded_properties));
  }
  removed.merge(failures);
}

void OutgoingBatch::Notify(const absl::StatusOr<Appended>& result) {
  auto next_removed = removed.begin();
  std::size_t removed_before = 0;
  for (Listener& listener : listeners) {
    for (; next_removed != removed.end() && next_removed->first < listener.index; ++next_removed) ++removed_before;
    if (next_removed != removed.end() && next_removed->first == listener.index) {
      listener.callback(next_removed->second);
    } else if (result.ok()) {
      const Sequence sequence = result->first + static_cast<Sequence>(listener.index - removed_before);
      listener.callback(Receipt{partition, sequence, result->enqueued, result->charge / static_cast<double>(count())});
    } else {
      listener.callback(result.status());
    }
  }
}

absl::Status WithFate(const absl::Status& failure, bool may_be_stored) {
  absl::Status status = MakeError(
      {.code = CodeOf(failure)},
      fmt::format("{}; the event {}", MessageOf(failure), may_be_stored ? "may have been stored" : "was not stored"));
  if (may_be_stored) status.SetPayload(kMayBeStoredPayload, absl::Cord());
  return status;
}

}  // namespace braid::sdk

bool braid::MayHaveBeenStored(const absl::Status& failure) {
  return failure.GetPayload(sdk::kMayBeStoredPayload).has_value();
}
