#include "broker/feeds/feeds.h"

namespace braid {

void Feeds::Opened(const std::shared_ptr<Hub>& /*hub*/) {}
void Feeds::Removed(HubId /*hub*/) {}
void Feeds::Start() {}
void Feeds::Stop() {}
std::vector<StoredOnceAuthor> Feeds::StoredOnceAuthors(HubId /*hub*/) const { return {}; }

}  // namespace braid
