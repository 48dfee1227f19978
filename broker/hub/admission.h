#pragma once

#include <absl/status/status.h>

#include "protocol/buffer.h"
#include "protocol/limits.h"

namespace braid {

inline constexpr std::size_t kRefusedEventsListedMax = 1000;

// Whether a client's record batch may be stored: well formed down to each record, and within the limits.
// kEventsRefused, listing them, if only some of its events are at fault.
absl::Status AdmitBatch(const Buffer& batch, const Limits& limits);

}  // namespace braid
