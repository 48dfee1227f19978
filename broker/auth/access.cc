#include "broker/auth/access.h"

namespace braid {
namespace {

class Anyone final : public Principal {
 public:
  absl::Status Require(Right /*right*/, std::string_view /*hub*/) const override { return absl::OkStatus(); }
};

}  // namespace

bool Access::has_keys() const { return false; }

absl::StatusOr<std::shared_ptr<const Principal>> Access::Authenticate(const Credentials& /*credentials*/) const {
  return std::make_shared<const Anyone>();
}

}  // namespace braid
