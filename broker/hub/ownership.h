// The seam that says which node serves a partition or a group.
#pragma once

#include <string>
#include <string_view>

#include "braid/types.h"
#include "protocol/error.h"

namespace braid {

class Cluster;

using NodeId = std::int32_t;
inline constexpr NodeId kOnlyNode = 1;

struct Owner {
  bool local = true;        // Whether this node serves it now.
  NodeId node = kOnlyNode;  // Which node has it, or is taking it over. 0 if none is.
  std::string address;      // The native listener to ask, unless it is local.
  std::uint64_t epoch = 0;  // Grows each time that this node takes it.

  // kNotOwner, with the address to ask, unless it is local.
  absl::Status CheckLocal() const {
    if (local) return absl::OkStatus();
    return MakeError({.code = ErrorCode::kNotOwner, .owner = address},
                     node == 0 ? "no node serves this at the moment"
                               : fmt::format("this is served by node {} at {}", node, address));
  }
};

// Safe to call from any thread, and quick.
class Ownership {
 public:
  virtual ~Ownership() = default;
  virtual Owner OwnerOf(HubId hub, PartitionId partition) const = 0;
  virtual Owner OwnerOf(std::string_view group) const = 0;
  // Null on a node that stands alone.
  virtual Cluster* cluster() const { return nullptr; }
};

class SingleNode final : public Ownership {
 public:
  Owner OwnerOf(HubId /*hub*/, PartitionId /*partition*/) const override { return {}; }
  Owner OwnerOf(std::string_view /*group*/) const override { return {}; }
};

}  // namespace braid
