#include "broker/log/segment_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "protocol/error.h"

namespace braid {
namespace {

struct PartitionFiles {
  std::map<SegmentId, FilePosition> segments;  // With their sizes.
  std::set<SegmentId> indexes;
  std::set<SegmentId> partials;
  std::set<SegmentId> starts;
};

absl::StatusOr<std::vector<PartitionFiles>> SortFiles(const Disk& disk, HubId hub, std::uint32_t partitions,
                                                      const std::vector<Disk::Entry>& entries) {
  std::vector<PartitionFiles> sorted(partitions);
  for (const Disk::Entry& entry : entries) {
    for (const std::string_view suffix : {kSegmentSuffix, kIndexSuffix, kPartialSuffix, kStartSuffix}) {
      const std::optional<SegmentId> id = SegmentId::Parse(hub, entry.name, suffix);
      if (!id) continue;
      if (id->partition >= partitions || entry.size > UINT32_MAX) {
        return Error(ErrorCode::kDamaged, "{} cannot be a segment of a hub with {} partitions",
                     disk.Describe(id->Path(suffix)), partitions);
      }
      PartitionFiles& files = sorted[id->partition];
      if (suffix == kSegmentSuffix) files.segments[*id] = static_cast<FilePosition>(entry.size);
      if (suffix == kIndexSuffix) files.indexes.insert(*id);
      if (suffix == kPartialSuffix) files.partials.insert(*id);
      if (suffix == kStartSuffix) files.starts.insert(*id);
    }
  }
  return sorted;
}

// Those that lie within a rewritten segment of a later generation.
std::vector<SegmentId> FindReplaced(const PartitionFiles& files) {
  std::vector<SegmentId> replaced;
  std::optional<SegmentId> kept;
  for (const auto& [id, size] : files.segments) {
    if (kept && id.first == kept->first) {
      replaced.push_back(*std::exchange(kept, id));
    } else if (kept && id.first < kept->next) {
      replaced.push_back(id);
    } else {
      kept = id;
    }
  }
  return replaced;
}

// An empty file for each of these keeps sequences from being given out again, or makes a read of them report damage.
std::vector<SegmentId> FindLost(const PartitionFiles& files, bool table) {
  std::set<SegmentId> known;
  for (const auto& [id, size] : files.segments) known.insert(id);
  // An index without its segment is left over from a removal, unless nothing follows it.
  for (const SegmentId& id : files.indexes) {
    if (!id.rewritten() && files.segments.upper_bound(id) == files.segments.end()) known.insert(id);
  }
  if (known.empty()) return {};
  const SegmentId last = *known.rbegin();
  if (last.rewritten()) known.insert({last.hub, last.partition, last.next});  // Appends need a plain one.
  if (table && known.begin()->first > 0) known.insert({last.hub, last.partition, 0});
  std::erase_if(known, [&](const SegmentId& id) { return files.segments.contains(id); });
  return {known.begin(), known.end()};
}

absl::Status TidyFiles(LogContext& context, HubId hub, PartitionFiles& files, bool table) {
  Disk& disk = context.disk();
  const std::vector<SegmentId> replaced = FindReplaced(files);
  // After a kill, the name of what replaced them may exist only in memory.
  if (!replaced.empty() || files.starts.size() > 1) BRAID_RETURN_IF_ERROR(context.SyncDirectory(HubDirectory(hub)));
  for (; files.starts.size() > 1; files.starts.erase(files.starts.begin())) {
    BRAID_RETURN_IF_ERROR(disk.Remove(files.starts.begin()->Path(kStartSuffix)));
  }
  for (const SegmentId& id : replaced) {
    BRAID_RETURN_IF_ERROR(disk.Remove(id.Path(kSegmentSuffix)));
    files.segments.erase(id);
  }
  for (const SegmentId& id : files.partials) BRAID_RETURN_IF_ERROR(disk.Remove(id.Path(kPartialSuffix)));
  for (const SegmentId& id : FindLost(files, table)) {
    BRAID_RETURN_IF_ERROR(disk.Open(id.Path(kSegmentSuffix), Disk::IfMissing::kCreate).status());
    files.segments[id] = 0;
  }
  for (const SegmentId& id : files.indexes) {
    if (!files.segments.contains(id)) BRAID_RETURN_IF_ERROR(disk.Remove(id.Path(kIndexSuffix)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<FoundPartition>> FindSegments(LogContext& context, HubId hub, const HubSettings& settings) {
  BRAID_ASSIGN_OR_RETURN(const std::vector<Disk::Entry> entries, context.disk().List(HubDirectory(hub)));
  BRAID_ASSIGN_OR_RETURN(auto partitions, SortFiles(context.disk(), hub, settings.partitions, entries));
  std::vector<FoundPartition> found;
  for (PartitionFiles& files : partitions) {
    BRAID_RETURN_IF_ERROR(TidyFiles(context, hub, files, settings.keys.table));
    found.push_back({.start = files.starts.empty() ? 0 : files.starts.begin()->first});
    for (const auto& [id, size] : files.segments)
      found.back().segments.push_back(std::make_shared<Segment>(context, id, size));
  }
  // After a kill, the newest names may exist only in memory.
  if (!entries.empty()) BRAID_RETURN_IF_ERROR(context.SyncDirectory(HubDirectory(hub)));
  return found;
}

}  // namespace braid
