#include "broker/log/recently_used.h"

namespace braid {

void RecentlyUsed::Touch(std::shared_ptr<const void> thing) {
  Things evicted;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  const auto [place, added] = places_.try_emplace(thing.get());
  if (!added) {
    things_.splice(things_.begin(), things_, place->second);
    return;
  }
  place->second = things_.insert(things_.begin(), std::move(thing));
  if (things_.size() > count_max_) {
    places_.erase(things_.back().get());
    evicted.splice(evicted.end(), things_, std::prev(things_.end()));
  }
}

void RecentlyUsed::Forget(const void* thing) {
  Things forgotten;
  const std::lock_guard lock(mutex_);
  if (const auto place = places_.extract(thing)) forgotten.splice(forgotten.end(), things_, place.mapped());
}

}  // namespace braid
