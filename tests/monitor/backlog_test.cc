#include "broker/monitor/backlog.h"

#include "tests/support/testing.h"

namespace braid {
namespace {

SteadyTime AtSecond(int second) { return SteadyTime() + std::chrono::seconds(second); }

TEST_CASE("a backlog is never older than the oldest event that waits, and is timed while the reader stands still") {
  rc::prop("for any writes and reads", [] {
    Backlog backlog;
    std::vector<int> written_at;  // By sequence.
    Sequence position = 0;
    int standing = 0;  // For how many seconds it has had lag and not moved.
    for (int second = 0; second < 100; ++second) {
      const auto before = static_cast<Sequence>(written_at.size());
      const Sequence step = *rc::gen::element<Sequence>(0, 0, 0, 1, 5);
      standing = step == 0 && position < before ? standing + 1 : 0;
      position = std::min(position + step, before);
      written_at.insert(written_at.end(), *rc::gen::element<std::size_t>(0, 0, 1, 3), second);
      const auto end = static_cast<Sequence>(written_at.size());
      const SteadyClock::duration age = backlog.Look(position, end, AtSecond(second));
      RC_ASSERT(age <= std::chrono::seconds(position < end ? second - written_at[position] : 0));
      RC_ASSERT(age >= std::chrono::seconds(standing));
    }
  });
}

TEST_CASE("a reader that goes back is timed afresh") {
  Backlog backlog;
  backlog.Look(5, 6, AtSecond(0));
  CHECK(backlog.Look(5, 6, AtSecond(7)) == std::chrono::seconds(7));
  CHECK(backlog.Look(2, 3, AtSecond(8)) == std::chrono::seconds(0));
  CHECK(backlog.Look(2, 3, AtSecond(9)) == std::chrono::seconds(1));
}

}  // namespace
}  // namespace braid
