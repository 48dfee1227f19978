#include "broker/monitor/monitor.h"

namespace braid {

absl::Status Monitor::Health() const { return health_(); }

}  // namespace braid
