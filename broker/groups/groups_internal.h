// What the files that make up Groups share.
#pragma once

#include "broker/groups/groups.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {

inline std::string GroupTitle(const Hub& hub, const std::string& name) {
  return fmt::format("group {} of hub '{}'", Quote(name), hub.name());
}

inline absl::Status GroupIsChanging(const std::string& title) {
  return Error(ErrorCode::kUnavailable, "{} is being reset, made or deleted; try again", title);
}

inline absl::Status GroupIsActive(const std::string& title, std::size_t count, std::string_view kind) {
  return Error(ErrorCode::kGroupActive, "{} has {} running; stop its consumers first", title,
               count == 1 ? fmt::format("a {}", kind) : fmt::format("{} {}s", count, kind));
}

class Groups::Locked {
 public:
  explicit Locked(std::mutex& mutex) : lock_(mutex) {}
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    lock_.unlock();
    for (Job& answer : answers_) answer();
  }

  template <typename T, typename Result>
  void AnswerLater(Callback<T> done, Result result) {
    answers_.emplace_back([done = std::move(done), result = std::move(result)]() mutable { done(std::move(result)); });
  }

 private:
  std::unique_lock<std::mutex> lock_;
  std::vector<Job> answers_;
};

}  // namespace braid
