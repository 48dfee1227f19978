#include "broker/feeds/edge_writer.h"

#include <algorithm>
#include <map>

#include "protocol/error.h"

namespace braid {
namespace {

struct Leaver {
  PostId since = 0;
  std::string_view viewer;
};

std::vector<RowAddress> FollowingRows(std::span<const FollowEdge* const> edges) {
  std::vector<RowAddress> rows;
  rows.reserve(edges.size());
  for (const FollowEdge* edge : edges) rows.push_back({edge->viewer, FollowingSortKey(edge->author)});
  return rows;
}

absl::Status EraseCopies(FeedStore& store, std::string_view author, std::vector<Leaver>& leavers) {
  std::ranges::sort(leavers, {}, &Leaver::since);
  return store.ForEach(IdSpan(author, UserRow::kFannedOut, leavers.front().since), [&](const FeedRow& post) {
    const PostId id = IdOfSortKey(post.sort_key);
    const std::string sort_key = IdSortKey(UserRow::kTimeline, id);
    for (const Leaver& leaver : leavers) {
      if (leaver.since > id) break;
      BRAID_RETURN_IF_ERROR(store.Erase(leaver.viewer, sort_key));
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<std::vector<std::size_t>> AddEdges(FeedStore& store, std::span<const FollowEdge* const> edges,
                                                  PostId since) {
  const std::vector<RowAddress> following = FollowingRows(edges);
  std::vector<std::size_t> added;
  BRAID_RETURN_IF_ERROR(store.GetMany(
      following, [](std::size_t /*index*/, std::string_view /*body*/) {}, [&](std::size_t i) { added.push_back(i); }));
  std::ranges::sort(added);  // Input that is in order stays so, which the index takes in fastest.

  const std::string body = EncodeSince(since);
  std::string followers;
  for (std::string_view author; const std::size_t i : added) {
    if (std::exchange(author, edges[i]->author) != edges[i]->author) followers = FollowersKey(author);
    BRAID_RETURN_IF_ERROR(store.Put(followers, edges[i]->viewer, body));
  }
  BRAID_RETURN_IF_ERROR(store.Flush());
  for (const std::size_t i : added) BRAID_RETURN_IF_ERROR(store.Put(following[i].key, following[i].sort_key, body));
  BRAID_RETURN_IF_ERROR(store.Flush());
  return added;
}

absl::StatusOr<std::vector<std::size_t>> RemoveEdges(FeedStore& store, std::span<const FollowEdge* const> edges) {
  const auto ignore = [](std::size_t /*index*/) {};
  const std::vector<RowAddress> following = FollowingRows(edges);
  std::vector<std::size_t> removed;
  BRAID_RETURN_IF_ERROR(
      store.GetMany(following, [&](std::size_t i, std::string_view /*body*/) { removed.push_back(i); }, ignore));

  std::vector<RowAddress> followers;
  followers.reserve(edges.size());
  for (const FollowEdge* edge : edges) followers.push_back({FollowersKey(edge->author), edge->viewer});
  std::map<std::string_view, std::vector<Leaver>> by_author;
  const auto leave = [&](std::size_t i, std::string_view body) {
    by_author[edges[i]->author].push_back({DecodeSince(body), edges[i]->viewer});
  };
  BRAID_RETURN_IF_ERROR(store.GetMany(followers, leave, ignore));

  for (const std::size_t i : removed) BRAID_RETURN_IF_ERROR(store.Erase(following[i].key, following[i].sort_key));
  BRAID_RETURN_IF_ERROR(store.Flush());
  for (auto& [author, leavers] : by_author) BRAID_RETURN_IF_ERROR(EraseCopies(store, author, leavers));
  BRAID_RETURN_IF_ERROR(store.Flush());
  for (const auto& [author, leavers] : by_author) {
    const std::string key = FollowersKey(author);
    for (const Leaver& leaver : leavers) BRAID_RETURN_IF_ERROR(store.Erase(key, leaver.viewer));
  }
  BRAID_RETURN_IF_ERROR(store.Flush());
  return removed;
}

}  // namespace braid
