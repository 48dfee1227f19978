#include "broker/feeds/feed_rows.h"

#include <algorithm>

#include "broker/keys/key_context.h"
#include "broker/keys/row_index.h"
#include "protocol/error.h"

namespace braid {

absl::StatusOr<std::optional<std::string>> FeedRows::Get(const RowAddress& address) const {
  const std::string name = keys_.HomeOf(address.key).rows()->RowName(address.key, address.sort_key);
  std::string value;
  BRAID_ASSIGN_OR_RETURN(const bool found, keys_.context().database.Get(name, value));
  if (!found) return std::nullopt;
  BRAID_ASSIGN_OR_RETURN(const FeedRow row, Decode(name, value));
  return std::string(row.body);
}

absl::Status FeedRows::GetMany(std::span<const RowAddress> addresses,
                               absl::FunctionRef<void(std::size_t, std::string_view)> found,
                               absl::FunctionRef<void(std::size_t)> absent) const {
  struct Wanted {
    PartitionId partition;
    std::uint64_t hash;
    std::size_t index;
  };
  std::vector<Wanted> wanted;
  wanted.reserve(addresses.size());
  for (const RowAddress& each : addresses) {
    wanted.push_back({keys_.HomeOf(each.key).id(), StoreHash(each.key), wanted.size()});
  }
  // In the store's order, in which neighbours share their blocks.
  const auto place = [&](const Wanted& each) {
    return std::tie(each.partition, each.hash, addresses[each.index].key, addresses[each.index].sort_key);
  };
  std::ranges::stable_sort(wanted, {}, place);
  wanted.erase(std::ranges::unique(wanted, {}, place).begin(), wanted.end());

  std::string text;
  std::vector<std::size_t> ends;
  ends.reserve(wanted.size());
  for (const Wanted& each : wanted) {
    AppendKeyPrefix(text, {keys_.hub().id, each.partition}, EntryKind::kRow, each.hash, addresses[each.index].key);
    text += addresses[each.index].sort_key;
    ends.push_back(text.size());
  }
  const std::vector<std::string_view> names = CutAt(text, ends);
  return keys_.context().database.GetMany(names, [&](std::size_t i, auto value) -> absl::StatusOr<bool> {
    if (!value) {
      absent(wanted[i].index);
      return true;
    }
    BRAID_ASSIGN_OR_RETURN(const FeedRow row, Decode(names[i], *value));
    found(wanted[i].index, row.body);
    return true;
  });
}

absl::Status FeedRows::Scan(const RowSpan& span, ScanOrder order, Visitor visit) const {
  const std::string prefix = keys_.HomeOf(span.key).rows()->RowName(span.key, "");
  const EntryRange range{prefix + span.from, span.to.empty() ? RangeWithPrefix(prefix).to : prefix + span.to};
  const auto decode = [&](std::string_view name, std::string_view value) -> absl::StatusOr<bool> {
    BRAID_ASSIGN_OR_RETURN(FeedRow row, Decode(name, value));
    row.sort_key = name.substr(prefix.size());
    return visit(row);
  };
  return keys_.context().database.Scan(range, order, decode);
}

absl::StatusOr<std::uint64_t> FeedRows::Count(std::string_view key) const {
  BRAID_ASSIGN_OR_RETURN(const Tally size, keys_.HomeOf(key).rows()->SizeOf(key));
  return size.events;
}

absl::StatusOr<FeedRow> FeedRows::Decode(std::string_view name, std::string_view value) const {
  BRAID_ASSIGN_OR_RETURN(const StoredRow row, keys_.partition(0).rows()->DecodeRow(name, value));
  Record record;
  if (!RecordReader(row.record).Next(record) || !record.body) return keys_.context().database.Undecodable(name);
  return FeedRow{.body = *record.body, .sequence = row.sequence};
}

}  // namespace braid
