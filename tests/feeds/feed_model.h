// The plain feed that braid's must equal: it copies every post to every follower.
#pragma once

#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "braid/feed_types.h"

namespace braid::testing {

struct SeenPost {
  std::string author;
  std::string body;  // Tests give each post its own.

  friend bool operator==(const SeenPost&, const SeenPost&) = default;
  friend std::ostream& operator<<(std::ostream& out, const SeenPost& post) {
    return out << post.author << ": " << post.body.substr(0, 20);
  }
};

class FeedModel {
 public:
  std::uint64_t Follow(const std::vector<FollowEdge>& edges) {
    std::uint64_t changed = 0;
    for (const FollowEdge& edge : edges) changed += followers_[edge.author].insert(edge.viewer).second ? 1 : 0;
    return changed;
  }

  std::uint64_t Unfollow(const std::vector<FollowEdge>& edges) {
    std::uint64_t changed = 0;
    for (const FollowEdge& edge : edges) {
      changed += followers_[edge.author].erase(edge.viewer);
      std::erase_if(homes_[edge.viewer], [&](const SeenPost& post) { return post.author == edge.author; });
    }
    return changed;
  }

  // Gives the number of followers.
  std::uint64_t Post(const SeenPost& post) {
    for (const std::string& viewer : followers_[post.author]) homes_[viewer].insert(homes_[viewer].begin(), post);
    return followers_[post.author].size();
  }

  void Delete(const SeenPost& post) {
    for (auto& [viewer, home] : homes_) std::erase(home, post);
  }

  const std::vector<SeenPost>& Home(const std::string& viewer) { return homes_[viewer]; }

 private:
  std::map<std::string, std::set<std::string>> followers_;
  std::map<std::string, std::vector<SeenPost>> homes_;
};

// Edges from "v0", "v1" … to `author`.
inline std::vector<FollowEdge> Fans(const std::string& author, int from, int to) {
  std::vector<FollowEdge> edges;
  for (int i = from; i < to; ++i) edges.push_back({"v" + std::to_string(i), author});
  return edges;
}

}  // namespace braid::testing
