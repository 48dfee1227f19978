#pragma once

#include "braid/admin.h"
#include "cli/connection.h"

namespace braid::cli {

// Call it after reading every other value: it reports a wrong one instead of connecting.
inline absl::StatusOr<Admin> ConnectAdmin(Arguments& arguments) {
  const ConnectionOptions options = ConnectionOptionsFrom(arguments);
  BRAID_RETURN_IF_ERROR(arguments.status());
  return WithAdvice(Admin::Connect(options));
}

}  // namespace braid::cli
