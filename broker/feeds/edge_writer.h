// An edge is two rows in two partitions. The viewer's following row decides what a home shows, and is there only while
// the author's follower row is. A follower row alone costs copies that nobody sees, until the call is repeated.
#pragma once

#include <vector>

#include "broker/feeds/feed_store.h"

namespace braid {

// Each gives the indexes of the edges that it changed. New edges show the posts from `since` on.
absl::StatusOr<std::vector<std::size_t>> AddEdges(FeedStore& store, std::span<const FollowEdge* const> edges,
                                                  PostId since);
absl::StatusOr<std::vector<std::size_t>> RemoveEdges(FeedStore& store, std::span<const FollowEdge* const> edges);

}  // namespace braid
