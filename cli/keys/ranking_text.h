// Ranked keys as people read them.
#pragma once

#include <string>

#include "braid/admin.h"

namespace braid::cli {

double ShareOfLimit(const RankedKey& key, const HubSettings& hub);
// "1,200/s" or "0.5/s".
std::string FormatRate(double rate);
// "1.5 MB/s".
std::string FormatByteRate(double rate);
std::string FormatPercent(double share);

std::string RenderRanking(const KeyRanking& ranking, const HubSettings& hub, const TopKeysOptions& options);

}  // namespace braid::cli
