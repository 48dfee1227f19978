// The seam that says which node serves a partition or a group.
#pragma once

#include <optional>
#include <string_view>

#include "braid/types.h"
#include "protocol/address.h"
#include "protocol/error.h"

namespace braid {

struct Owner {
  std::optional<Address> elsewhere;  // Its native listener, unless it is this node.
  std::uint64_t epoch = 0;           // Grows each time that the owner changes.

  // kNotOwner, with the address to ask, unless it is this node.
  absl::Status CheckLocal() const {
    if (!elsewhere) return absl::OkStatus();
    const std::string address = FormatAddress(*elsewhere);
    return MakeError({.code = ErrorCode::kNotOwner, .owner = address}, "this is served by the node at " + address);
  }
};

// Safe to call from any thread, and quick.
class Ownership {
 public:
  virtual ~Ownership() = default;
  virtual Owner OwnerOf(HubId hub, PartitionId partition) const = 0;
  virtual Owner OwnerOf(std::string_view group) const = 0;
};

class SingleNode final : public Ownership {
 public:
  Owner OwnerOf(HubId /*hub*/, PartitionId /*partition*/) const override { return {}; }
  Owner OwnerOf(std::string_view /*group*/) const override { return {}; }
};

}  // namespace braid
