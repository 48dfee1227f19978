// A table's rows as they are now, found by reading its log and asking the key index about each event.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "braid/consumer.h"
#include "braid/query.h"

namespace braid::cli {

// Polled as a Reader is. A row that nobody writes meanwhile is given once. One that is replaced meanwhile is given at
// least once, and never in an older form after a newer one. It holds one stretch of events at a time.
class LiveRows {
 public:
  // `options` start at the earliest event and stop at the end. Fails on a stream.
  static absl::StatusOr<LiveRows> Open(const std::string& hub, const ReaderOptions& options);

  // May be empty before the end. Rows past `events_max` are dropped, so only the last poll may ask for few.
  absl::StatusOr<Events> Poll(const PollOptions& options);
  bool finished() const { return finished_; }
  std::vector<PartitionProgress> progress() const { return reader_.progress(); }

 private:
  LiveRows(ReaderOptions options, QueryClient client, Reader reader);

  void NotePass();
  absl::Status BeginNextPass();
  absl::StatusOr<Events> RowsOf(const Events& changes, std::size_t rows_max) const;

  ReaderOptions options_;
  QueryClient client_;
  Reader reader_;
  std::map<PartitionId, PartitionProgress> passes_;  // Where each partition's latest pass began, and where it ends.
  bool finished_ = false;
};

}  // namespace braid::cli
