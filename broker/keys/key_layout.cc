#include "broker/keys/key_layout.h"

#include <xxhash.h>

#include "protocol/bytes.h"
#include "protocol/limits.h"

namespace braid {
namespace {

static_assert(kPartitionsCeiling <= UINT16_MAX);

void AppendPartitionPrefix(std::string& to, PartitionName place) {
  AppendBigEndian(to, static_cast<std::uint64_t>(place.hub));
  AppendBigEndian(to, static_cast<std::uint16_t>(place.partition));
}

}  // namespace

std::uint64_t StoreHash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string HubPrefix(HubId hub) { return PartitionPrefix({hub}).substr(0, sizeof hub); }

std::string PartitionPrefix(PartitionName place) {
  std::string prefix;
  AppendPartitionPrefix(prefix, place);
  return prefix;
}

std::string KindPrefix(PartitionName place, EntryKind kind) { return PartitionPrefix(place) + static_cast<char>(kind); }

void AppendKeyPrefix(std::string& to, PartitionName place, EntryKind kind, std::uint64_t hash, std::string_view key) {
  AppendPartitionPrefix(to, place);
  to += static_cast<char>(kind);
  AppendBigEndian(to, hash);
  AppendVarint(to, key.size());
  to += key;
}

std::string KeyPrefix(PartitionName place, EntryKind kind, std::string_view key) {
  constexpr std::size_t kUsualRestBytes = 64;
  std::string prefix;
  prefix.reserve(key.size() + kUsualRestBytes);
  AppendKeyPrefix(prefix, place, kind, StoreHash(key), key);
  return prefix;
}

EntryRange RangeWithPrefix(std::string prefix) {
  std::string to = prefix.substr(0, prefix.find_last_not_of('\xFF') + 1);
  to.back() = static_cast<char>(static_cast<unsigned char>(to.back()) + 1);
  return {std::move(prefix), std::move(to)};
}

EntryRange RangeOfHashes(PartitionName place, EntryKind kind, HashRange hashes) {
  const auto prefix = [&](std::uint64_t hash) {
    std::string name = KindPrefix(place, kind);
    AppendBigEndian(name, hash);
    return name;
  };
  return {prefix(hashes.first), RangeWithPrefix(prefix(hashes.last)).to};
}

std::optional<EntryName> ParseEntryName(std::string_view name) {
  ByteReader reader(name);
  EntryName parsed{{HubId{reader.Read<std::uint64_t>()}, reader.Read<std::uint16_t>()},
                   EntryKind{reader.Read<std::uint8_t>()}};
  reader.Read<std::uint64_t>();
  parsed.key = reader.Bytes(reader.Varint());
  parsed.suffix = reader.rest();
  return reader.ok() ? std::optional(parsed) : std::nullopt;
}

}  // namespace braid
