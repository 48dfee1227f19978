// What the SDK and the broker say to each other about feeds (docs/feeds.md).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace braid {

// Later posts of a feed have higher ids, from 1, with gaps.
using PostId = std::uint64_t;

enum class PostMode : std::uint8_t {
  kFannedOut,   // Copied to each follower's timeline.
  kStoredOnce,  // One row, merged into a home when it is read.
};

inline std::string_view NameOf(PostMode mode) { return mode == PostMode::kFannedOut ? "fanned_out" : "stored_once"; }

struct FollowEdge {
  std::string viewer;
  std::string author;

  friend bool operator==(const FollowEdge&, const FollowEdge&) = default;
};

struct PostReceipt {
  PostId id = 0;
  PostMode mode = PostMode::kFannedOut;
  std::uint64_t rows_written = 0;  // Timeline rows, or 1 if it was stored once.
  std::uint64_t followers = 0;
  std::uint64_t charge = 0;  // In request units.
};

struct ChangeReceipt {
  std::uint64_t changed = 0;  // Edges that were added or removed, or posts that were deleted.
  std::uint64_t charge = 0;
};

}  // namespace braid
