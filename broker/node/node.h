// One running broker: its stores, its threads and its listeners, wired together.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>

#include "broker/node/node_config.h"

namespace braid {

class Node {
 public:
  // Locks and recovers the data directory. When it returns, every listener accepts.
  // A cluster's node first waits for etcd and the bucket, in calls of `pause`. It is kCancelled if one returns true.
  static absl::StatusOr<std::unique_ptr<Node>> Start(const NodeConfig& config, std::function<bool(Duration)> pause);

  // Stops, if Stop() has not been called.
  virtual ~Node() = default;

  // As advertised, with the ports that were really bound.
  virtual Address address(ListenerKind listener) const = 0;

  virtual bool has_keys() const = 0;
  // One that can manage the node, if there is any. It is a secret if the node has keys.
  virtual std::string connection_string() const = 0;
  // The same, for Blob checkpoint stores.
  virtual std::string storage_connection_string() const = 0;

  // Answers what is in flight, closes every connection and syncs. Fails if the disk did.
  virtual absl::Status Stop() = 0;
};

}  // namespace braid
