// Errors as AMQP carries them.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace braid::amqp {

struct Fault {
  std::string_view condition;
  std::string description;

  // As the composite type "error".
  std::string Encode() const;
};

// With the condition that makes Azure's SDKs raise their usual error, and retry only if that can help.
Fault FaultOf(const absl::Status& error);

}  // namespace braid::amqp
