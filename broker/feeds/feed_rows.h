// Reading a feed's rows from the key index, as it stands.
#pragma once

#include "broker/feeds/feed_layout.h"
#include "broker/keys/hub_keys.h"

namespace braid {

struct FeedRow {
  std::string_view sort_key;
  std::string_view body;
  Sequence sequence = 0;
};

// These wait for the disk, and need a lease on the database.
class FeedRows {
 public:
  // Returns whether to go on.
  using Visitor = absl::FunctionRef<absl::StatusOr<bool>(const FeedRow&)>;

  explicit FeedRows(const HubKeys& keys) : keys_(keys) {}

  absl::StatusOr<std::optional<std::string>> Get(const RowAddress& address) const;
  // Gives `found` the index and the body of those that exist, in any order. Of equal addresses it gets only the first,
  // and `absent` likewise.
  absl::Status GetMany(std::span<const RowAddress> addresses,
                       absl::FunctionRef<void(std::size_t, std::string_view)> found,
                       absl::FunctionRef<void(std::size_t)> absent) const;
  absl::Status Scan(const RowSpan& span, ScanOrder order, Visitor visit) const;
  // Without a scan.
  absl::StatusOr<std::uint64_t> Count(std::string_view key) const;

 private:
  absl::StatusOr<FeedRow> Decode(std::string_view name, std::string_view value) const;

  const HubKeys& keys_;
};

}  // namespace braid
