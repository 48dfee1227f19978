// The authors whose posts a home must look for: those who have a stored-once post, or whose next would be one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <shared_mutex>

#include "broker/feeds/feeds.h"

namespace braid {

// Safe to call from any thread.
class StoredOnceSet {
 public:
  // Loads it.
  void Replace(const std::vector<StoredOnceAuthor>& authors);
  void Put(const StoredOnceAuthor& author);
  void Remove(std::string_view name);

  std::size_t size() const;
  // Nothing unless the author is in the set.
  std::optional<std::uint64_t> FollowersOf(std::string_view name) const;
  // Those with at least so many followers, in any order.
  std::vector<StoredOnceAuthor> List(std::uint64_t followers_min = 0) const;
  // Sets the authors' partitions, or all until it is loaded.
  void MarkPartitions(std::vector<bool>& needed) const;

 private:
  struct Member {
    PartitionId partition = 0;
    std::uint64_t followers = 0;
  };

  void PutLocked(const StoredOnceAuthor& author);

  mutable std::shared_mutex mutex_;
  bool loaded_ = false;
  absl::flat_hash_map<std::string, Member> members_;
  std::map<PartitionId, std::size_t> members_by_partition_;
};

}  // namespace braid
