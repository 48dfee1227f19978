#include <spdlog/spdlog.h>

#include "broker/cluster/bucket/log_upkeep.h"
#include "protocol/error.h"

namespace braid {
namespace {

struct Takeover {
  StoredPartition stored;
  std::vector<std::pair<CommitEntry, bool>> entries;  // Each with whether it is folded.
  std::size_t parts = 0;                              // Its manifest, and its entries' producers.
};

template <typename Record>
absl::StatusOr<Record> RecordOrNone(const EtcdMirror::Entries& entries, const std::string& key) {
  const auto found = entries.find(key);
  return found == entries.end() ? Record() : DecodeRecord<Record>(key, *found->second);
}

// A folded entry stands for the entries of flushes that it covers, which may not have been deleted yet.
void Chain(PartitionName name, Takeover& takeover, std::vector<ObjectPart>& parts) {
  StoredPartition& stored = takeover.stored;
  stored.end = stored.folded = stored.seal.end;
  const std::size_t parts_before = parts.size();
  parts.push_back(stored.seal.manifest);
  std::ranges::sort(takeover.entries, {}, [](const auto& each) { return std::pair(each.first.first, !each.second); });
  for (const auto& [entry, folded] : takeover.entries) {
    if (entry.end.next <= stored.end.next) continue;
    if (entry.first != stored.end.next) {
      stored.fault = Error(ErrorCode::kDamaged, "etcd's records of {} go from sequence {} to {}",
                           PartitionKey("", name), stored.end.next, entry.first);
      break;
    }
    stored.extents.insert(stored.extents.end(), entry.extents.begin(), entry.extents.end());
    stored.end = entry.end;
    if (folded) stored.folded = entry.end;
    parts.push_back(entry.producers);
  }
  takeover.parts = parts.size() - parts_before;
}

absl::Status LoadManifest(const absl::StatusOr<Buffer>& bytes, StoredPartition& stored) {
  if (!bytes.ok() || bytes->empty()) return bytes.status();
  BRAID_ASSIGN_OR_RETURN(const auto manifest,
                         DecodeRecord<Manifest>(stored.seal.manifest.object.Name(), bytes->view()));
  stored.extents.insert(stored.extents.begin(), manifest.extents.begin(), manifest.extents.end());
  stored.producers.Load(manifest.producers);
  return absl::OkStatus();
}

}  // namespace

absl::Status TakeOver(BucketContext& context, const BucketPartitions& partitions, Tenure tenure) {
  const EtcdMirror::Entries entries = context.mirror.Snapshot({kCommitPrefix, kSealPrefix, kStartPrefix});
  std::map<PartitionName, Takeover> takeovers;
  for (const auto& partition : partitions) {
    const PartitionName name = partition->name();
    StoredPartition& stored = takeovers[name].stored;
    BRAID_ASSIGN_OR_RETURN(stored.seal, RecordOrNone<SealRecord>(entries, PartitionKey(kSealPrefix, name)));
    BRAID_ASSIGN_OR_RETURN(const auto start, RecordOrNone<StartRecord>(entries, PartitionKey(kStartPrefix, name)));
    stored.start = start.first;
    stored.producers = ProducerTable(partition->hub_partitions());
  }
  for (const auto& [key, value] : entries) {
    if (!key.starts_with(kCommitPrefix)) continue;
    BRAID_ASSIGN_OR_RETURN(CommitRecord record, DecodeRecord<CommitRecord>(key, *value));
    for (CommitEntry& entry : record.entries) {
      const auto found = takeovers.find(entry.name);
      if (found != takeovers.end()) found->second.entries.emplace_back(std::move(entry), record.folded);
    }
  }
  std::vector<ObjectPart> parts;
  for (auto& [name, takeover] : takeovers) Chain(name, takeover, parts);
  const std::vector<absl::StatusOr<Buffer>> loaded = context.cache.LoadAll(parts);
  for (const absl::StatusOr<Buffer>& part : loaded) {
    if (CodeOf(part.status()) != ErrorCode::kDamaged) BRAID_RETURN_IF_ERROR(part.status());
  }

  std::span<const absl::StatusOr<Buffer>> rest = loaded;
  for (auto& [name, takeover] : takeovers) {
    StoredPartition& stored = takeover.stored;
    stored.fault.Update(LoadManifest(rest.front(), stored));
    for (const absl::StatusOr<Buffer>& states : rest.subspan(1, takeover.parts - 1)) {
      if (states.ok()) {
        stored.producers.Load(states->view());
      } else {
        spdlog::warn("a retry to partition {} may be stored twice: {}", PartitionKey("", name),
                     MessageOf(states.status()));
      }
    }
    rest = rest.subspan(takeover.parts);
  }
  for (const auto& partition : partitions) partition->Take(tenure, std::move(takeovers.at(partition->name()).stored));
  return absl::OkStatus();
}

}  // namespace braid
