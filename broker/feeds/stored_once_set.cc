#include "broker/feeds/stored_once_set.h"

#include "protocol/text.h"

namespace braid {

void StoredOnceSet::Replace(const std::vector<StoredOnceAuthor>& authors) {
  StoredOnceSet next;
  for (const StoredOnceAuthor& author : authors) next.PutLocked(author);
  const std::lock_guard lock(mutex_);
  members_.swap(next.members_);
  members_by_partition_.swap(next.members_by_partition_);
  loaded_ = true;
}

void StoredOnceSet::Put(const StoredOnceAuthor& author) {
  const std::lock_guard lock(mutex_);
  PutLocked(author);
}

void StoredOnceSet::PutLocked(const StoredOnceAuthor& author) {
  if (members_.insert_or_assign(author.name, Member{author.partition, author.followers}).second) {
    ++members_by_partition_[author.partition];
  }
}

void StoredOnceSet::Remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto member = members_.extract(ToAbsl(name));
  if (member && --members_by_partition_[member.mapped().partition] == 0) {
    members_by_partition_.erase(member.mapped().partition);
  }
}

std::size_t StoredOnceSet::size() const {
  const std::shared_lock lock(mutex_);
  return members_.size();
}

std::optional<std::uint64_t> StoredOnceSet::FollowersOf(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = members_.find(ToAbsl(name));
  return found == members_.end() ? std::nullopt : std::optional(found->second.followers);
}

std::vector<StoredOnceAuthor> StoredOnceSet::List(std::uint64_t followers_min) const {
  const std::shared_lock lock(mutex_);
  std::vector<StoredOnceAuthor> authors;
  for (const auto& [name, member] : members_) {
    if (member.followers >= followers_min) authors.push_back({name, member.partition, member.followers});
  }
  return authors;
}

void StoredOnceSet::MarkPartitions(std::vector<bool>& needed) const {
  const std::shared_lock lock(mutex_);
  if (!loaded_) needed.assign(needed.size(), true);
  for (const auto& [partition, members] : members_by_partition_) needed[partition] = true;
}

}  // namespace braid
