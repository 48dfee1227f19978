// A node's listeners, with their certificates and the addresses that clients are told.
#pragma once

#include <memory>
#include <vector>

#include "broker/net/listener.h"
#include "broker/node/node_config.h"

namespace braid {

struct Door {
  static absl::StatusOr<Door> Bind(const NodeConfig& node, const NamedListener& named,
                                   std::span<const std::unique_ptr<IoLoop>> loops);

  // Refuses or warns, if it is beyond loopback and that is not safe.
  absl::Status CheckExposure(bool has_keys, bool insecure) const;

  NamedListener named;
  ListenerConfig config;
  std::shared_ptr<TlsContext> tls;
  std::unique_ptr<Listener> listener;
  Address advertised;
};

}  // namespace braid
