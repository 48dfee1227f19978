// What a partition held at one moment. Bytes that are committed never change, so names and sizes say it all.
#pragma once

#include <memory>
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
};

}  // namespace braid
