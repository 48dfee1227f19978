#include "broker/heat/heat.h"

namespace braid {

WriteTrace HubHeat::BeginWrite(PartitionId /*partition*/) { return {}; }
void HubHeat::EndWrite(PartitionId /*partition*/, const WriteTrace& /*trace*/, bool /*stored*/) {}
void HubHeat::CountFetch(PartitionId /*partition*/, Sequence /*from*/, const Buffer& /*batches*/) {}
void HubHeat::DropCopies() {}

std::shared_ptr<HubHeat> Heat::OpenHub(HubId /*hub*/, const HubSettings& /*settings*/) {
  return std::make_shared<HubHeat>();
}

}  // namespace braid
