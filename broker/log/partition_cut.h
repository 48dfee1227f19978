// What a partition held at one moment. Bytes that are committed never change, so names and sizes suffice.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/log/segment_format.h"

namespace braid {

struct SegmentCut {
  SegmentId id;
  FilePosition bytes = 0;
  Sequence next = 0;  // The first sequence after it.
};

struct PartitionCut {
  HubId hub{};
  PartitionId id = 0;
  std::shared_ptr<const HubSettings> settings;
  Sequence start = 0;  // Of the last trim.
  Sequence first = 0;
  Sequence next = 0;
  std::vector<SegmentCut> segments;
  // An index file for the last of them. Its own may end earlier, so that a start would take damage for an unfinished
  // write; or later, with producers' batches that the cut lacks.
  std::string last_index;
};

}  // namespace braid
