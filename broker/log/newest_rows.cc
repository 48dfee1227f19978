#include "broker/log/newest_rows.h"

#include <xxhash.h>

#include <random>

#include "protocol/row_properties.h"

namespace braid {
namespace {

std::uint64_t RandomRowSeed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

NewestRows::NewestRows(std::size_t rows_max, bool table) : rows_max_(rows_max), table_(table), seed_(RandomRowSeed()) {
  newest_.reserve(rows_max);  // Growing would hold two copies for a while.
}

NewestRows::RowHash NewestRows::HashOf(const Record& record) {
  const std::string_view key = record.key.value_or("");
  hashed_.clear();
  AppendBigEndian(hashed_, static_cast<std::uint32_t>(key.size()));
  hashed_ += key;
  if (table_) hashed_ += FindProperty(record.encoded_properties, kSortKeyProperty).value_or("");
  const XXH128_hash_t hash = XXH3_128bits_withSeed(hashed_.data(), hashed_.size(), seed_);
  return {hash.high64, hash.low64};
}

bool NewestRows::Note(const Record& record, Sequence sequence) {
  if (!record.key) return true;
  const RowHash row = HashOf(record);
  if (newest_.size() >= rows_max_ && !newest_.contains(row)) return false;
  newest_[row] = sequence;
  return true;
}

bool NewestRows::Keeps(const Record& record, Sequence sequence, bool drop_deletes) {
  if (!record.key) return true;
  const auto newest = newest_.find(HashOf(record));
  if (newest == newest_.end() || sequence > newest->second) return true;
  return sequence == newest->second && (record.body || !drop_deletes);
}

}  // namespace braid
