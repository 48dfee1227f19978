// Preloaded before libfaketime, to keep its hands off timerfd_settime(). It takes every absolute time there for one on
// the wall clock, so once that is set back, Asio's timers on the monotonic clock would be hours late.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

// NOLINTNEXTLINE(readability-identifier-naming): the C library's name.
extern "C" int timerfd_settime(int timer, int flags, const itimerspec* value, itimerspec* earlier) {
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, value, earlier));
}
