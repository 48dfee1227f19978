// The limits of a feed, which both sides check, and the properties of a home's posts (docs/feeds.md).
#pragma once

#include <algorithm>
#include <string_view>

#include "braid/feed_types.h"
#include "protocol/error.h"
#include "protocol/limits.h"
#include "protocol/text.h"

namespace braid {

inline constexpr std::size_t kUserNameBytesMax = 512;
inline constexpr std::size_t kPostBytesMax = 256 * kKiB;
inline constexpr std::size_t kCallEdgesMax = 10'000;

inline constexpr std::string_view kPostIdProperty = "id";
inline constexpr std::string_view kPostModeProperty = "mode";

// `role` is "viewer" or "author". No name starts with a space, which leaves such keys to the broker.
inline absl::Status CheckUserName(std::string_view role, std::string_view name) {
  const auto refuse = [&](std::string_view fault) {
    return Error(ErrorCode::kInvalidArgument, "the {} {} {}", role, Quote(name), fault);
  };
  if (name.empty()) return Error(ErrorCode::kInvalidArgument, "the {} is empty", role);
  if (name.size() > kUserNameBytesMax) {
    return refuse(fmt::format("is {} bytes, over the limit of {}", name.size(), kUserNameBytesMax));
  }
  if (name.front() == ' ' || name.back() == ' ') return refuse("starts or ends with a space");
  if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; })) return absl::OkStatus();
  if (!IsUtf8(name)) return refuse("is not UTF-8 text");
  return Printable(name) == name ? absl::OkStatus() : refuse("has a control character");
}

inline absl::Status CheckEdge(const FollowEdge& edge) {
  BRAID_RETURN_IF_ERROR(CheckUserName("viewer", edge.viewer));
  return CheckUserName("author", edge.author);
}

inline absl::Status CheckEdges(std::span<const FollowEdge> edges) {
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (const absl::Status fault = CheckEdge(edges[i]); !fault.ok()) {
      return WithContext(fault, fmt::format("edges[{}]", i));
    }
  }
  return absl::OkStatus();
}

inline absl::Status CheckIsFeed(const HubSettings& hub) {
  if (hub.keys.feed) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument, "hub '{}' is a {}, not a feed; 'braid feed create' makes one", hub.name,
               hub.keys.table ? "table" : "stream");
}

inline absl::Status CheckPost(const Limits& limits, std::string_view author, std::string_view body) {
  BRAID_RETURN_IF_ERROR(CheckUserName("author", author));
  if (body.size() <= kPostBytesMax) return CheckEvent(limits, 0, body.size(), 0);
  return Error(ErrorCode::kLimitExceeded, "the post is {} bytes, over the limit of {}", body.size(),
               FormatSize(kPostBytesMax));
}

}  // namespace braid
