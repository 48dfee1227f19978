// The names of the objects that hold data, and which of them a node may yet commit.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <memory>
#include <mutex>
#include <set>

#include "broker/cluster/etcd/etcd_session.h"

namespace braid {

inline constexpr std::string_view kDataPrefix = "data/";

// No name is used twice, and an object never changes.
struct ObjectId {
  SessionId session = 0;
  std::uint64_t number = 0;

  std::string Text() const { return fmt::format("{:016x}/{:016x}", session, number); }
  std::string Name() const { return std::string(kDataPrefix) + Text(); }
  static std::optional<ObjectId> FromName(std::string_view name) {
    constexpr std::size_t kDigits = 16;
    ObjectId id;
    if (name.size() != id.Name().size()) return std::nullopt;
    const char* end = name.data() + name.size();
    std::from_chars(end - (2 * kDigits) - 1, end, id.session, 16);
    std::from_chars(end - kDigits, end, id.number, 16);
    return id.Name() == name ? std::optional(id) : std::nullopt;
  }

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;
};

// Safe to call from any thread.
class ObjectNumbers {
 public:
  // Nobody deletes the object while this is held. Let it go once the commit has been answered, or will not be tried.
  using Pending = std::shared_ptr<const ObjectId>;

  Pending Next(SessionId session) {
    const std::lock_guard lock(mutex_);
    pending_.insert(next_);
    return {new ObjectId{session, next_++}, [this](const ObjectId* id) {
              const std::unique_ptr<const ObjectId> owned(id);
              const std::lock_guard settling(mutex_);
              pending_.erase(id->number);
            }};
  }

  std::uint64_t settled() const {
    const std::lock_guard lock(mutex_);
    return pending_.empty() ? next_ : *pending_.begin();
  }

 private:
  mutable std::mutex mutex_;
  std::uint64_t next_ = 1;
  std::set<std::uint64_t> pending_;
};

}  // namespace braid
