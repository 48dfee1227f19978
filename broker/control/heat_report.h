#pragma once

#include "broker/control/control.h"

namespace braid {

// Adds rates to the `partitions` of `shown`, and its `hot_keys` (docs/protocol.md).
void AddHeatToHub(const Services& services, const Hub& hub, json::object& shown);

}  // namespace braid
