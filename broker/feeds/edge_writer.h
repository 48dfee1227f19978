// An edge is two rows in two partitions. The viewer's following row decides what a home shows, and is there only while
// the author's follower row is. A follower row alone costs copies that nobody sees, until the call is repeated.
#pragma once

#include <map>
#include <vector>

#include "broker/feeds/feed_store.h"

namespace braid {

// Why each was refused, by viewer and author.
using RefusedEdges = std::map<std::pair<std::string_view, std::string_view>, absl::Status>;

// OK unless some of `edges` were refused.
absl::Status RefusalAmong(std::span<const FollowEdge> edges, const RefusedEdges& refused);

// Each gives the indexes of the edges that it changed. New edges show the posts from `since` on. Those of a full key go
// to `refused`, and leave no row.
absl::StatusOr<std::vector<std::size_t>> AddEdges(FeedStore& store, std::span<const FollowEdge* const> edges,
                                                  PostId since, RefusedEdges& refused);
absl::StatusOr<std::vector<std::size_t>> RemoveEdges(FeedStore& store, std::span<const FollowEdge* const> edges);

}  // namespace braid
