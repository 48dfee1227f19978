#pragma once

#include "broker/heat/write_trace.h"
#include "broker/shards/write_bill.h"

namespace braid {

// What is noted of a batch's events, in the one pass that admits them.
struct WriteMeter {
  void Count(std::optional<std::string_view> key, std::size_t encoded_bytes) {
    trace.Count(key, encoded_bytes);
    bill.Count(key, encoded_bytes);
  }

  WriteTrace trace;
  WriteBill bill;
};

}  // namespace braid
