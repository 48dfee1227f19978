#include "broker/node/doors.h"

#include <spdlog/spdlog.h>

#include "protocol/error.h"

namespace braid {

absl::StatusOr<Door> Door::Bind(const NodeConfig& node, const NamedListener& named,
                                std::span<const std::unique_ptr<IoLoop>> loops) {
  Door door{named, node.*named.member};
  if (!door.config.tls_certificate.empty()) {
    BRAID_ASSIGN_OR_RETURN(door.tls, LoadServerTls(door.config.tls_certificate, door.config.tls_key));
  }
  BRAID_ASSIGN_OR_RETURN(door.listener, Listener::Bind(door.config.bind, loops));
  Address& address = door.advertised = door.config.advertise.value_or(Address{door.config.bind.host, 0});
  if (address.port == 0) address.port = door.listener->port();
  if (address.host == "0.0.0.0" || address.host == "::") address.host = MachineName();  // Nobody can dial those.
  return door;
}

absl::Status Door::CheckExposure(bool has_keys, bool insecure) const {
  if (listener->loopback()) return absl::OkStatus();
  const std::string fact = fmt::format("{}: {} is not loopback", config.bind_origin, FormatAddress(config.bind));
  if (has_keys) {
    if (config.tls_certificate.empty()) spdlog::warn("{} and has no TLS, so secrets can be read on the way", fact);
    return absl::OkStatus();
  }
  const std::string danger = fact + " and there are no access keys, so anyone who can reach it can use this broker";
  if (!insecure) {
    return Error(ErrorCode::kInvalidArgument,
                 "{}; start on loopback and run 'braid access create', or list access_keys in the configuration, or "
                 "pass --insecure",
                 danger);
  }
  spdlog::warn("{}", danger);
  return absl::OkStatus();
}

}  // namespace braid
