#include "broker/control/heat_report.h"

namespace braid {

void AddHeatToHub(const Services& /*services*/, const Hub& /*hub*/, json::object& /*shown*/) {}

}  // namespace braid
