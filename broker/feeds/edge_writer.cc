#include "broker/feeds/edge_writer.h"

#include <algorithm>
#include <map>

#include "protocol/error.h"
#include "protocol/text.h"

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

using FullEdges = std::vector<std::pair<std::size_t, absl::Status>>;

// Stores a row for each of `pending`, but moves those whose key is full to `full`. Such a row may be stored or not.
absl::Status PutWhatFits(FeedStore& store, std::vector<std::size_t>& pending, std::string_view body,
                         absl::FunctionRef<std::string_view(std::size_t)> key_of,
                         absl::FunctionRef<std::string_view(std::size_t)> sort_key_of, FullEdges& full) {
  const auto put = [&] {
    for (const std::size_t i : pending) BRAID_RETURN_IF_ERROR(store.Put(key_of(i), sort_key_of(i), body));
    return store.Flush();
  };
  while (true) {
    absl::Status status = put();
    if (CodeOf(status) != ErrorCode::kKeyFull) return status;
    const auto move_if_full = [&](std::size_t i) {
      absl::Status refusal = store.RefusalOf(key_of(i));
      if (refusal.ok()) return false;
      full.emplace_back(i, std::move(refusal));
      return true;
    };
    if (std::erase_if(pending, move_if_full) == 0) return status;
  }
}

}  // namespace

absl::Status RefusalAmong(std::span<const FollowEdge> edges, const RefusedEdges& refused) {
  const auto is_refused = [&](const FollowEdge& edge) { return refused.contains({edge.viewer, edge.author}); };
  const auto first = std::ranges::find_if(edges, is_refused);
  if (first == edges.end()) return absl::OkStatus();
  return WithContext(
      refused.at({first->viewer, first->author}),
      fmt::format("{} cannot follow {} (refused: {} of the call's {} edges; any others are stored)",
                  Quote(first->viewer), Quote(first->author), std::ranges::count_if(edges, is_refused), edges.size()));
}

absl::StatusOr<std::vector<std::size_t>> AddEdges(FeedStore& store, std::span<const FollowEdge* const> edges,
                                                  PostId since, RefusedEdges& refused) {
  const std::vector<RowAddress> following = FollowingRows(edges);
  std::vector<std::size_t> added;
  BRAID_RETURN_IF_ERROR(store.GetMany(
      following, [](std::size_t /*index*/, std::string_view /*body*/) {}, [&](std::size_t i) { added.push_back(i); }));
  std::ranges::sort(added);  // Input that is in order stays so, which the index takes in fastest.

  const std::string body = EncodeSince(since);
  std::string followers;
  std::string_view author;
  const auto followers_of = [&](std::size_t i) -> std::string_view {
    if (std::exchange(author, edges[i]->author) != edges[i]->author) followers = FollowersKey(author);
    return followers;
  };
  const auto viewer_of = [&](std::size_t i) -> std::string_view { return edges[i]->viewer; };
  const auto following_of = [&](std::size_t i) -> std::string_view { return following[i].sort_key; };
  FullEdges full;
  BRAID_RETURN_IF_ERROR(PutWhatFits(store, added, body, followers_of, viewer_of, full));
  BRAID_RETURN_IF_ERROR(PutWhatFits(store, added, body, viewer_of, following_of, full));
  if (full.empty()) return added;

  // A key may have taken some of its rows in an earlier round.
  std::vector<RowAddress> doubtful;
  doubtful.reserve(full.size());
  for (const auto& [i, refusal] : full) doubtful.push_back(following[i]);
  std::vector<std::size_t> absent;
  store.CatchUp();
  BRAID_RETURN_IF_ERROR(store.GetMany(
      doubtful, [&](std::size_t place, std::string_view /*body*/) { added.push_back(full[place].first); },
      [&](std::size_t place) { absent.push_back(place); }));
  for (const std::size_t place : absent) {
    const auto& [i, refusal] = full[place];
    refused[{edges[i]->viewer, edges[i]->author}] = refusal;
    BRAID_RETURN_IF_ERROR(store.Erase(followers_of(i), viewer_of(i)));
  }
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
