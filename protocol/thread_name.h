#pragma once

#include <pthread.h>

namespace braid {

// Shown by top and perf. At most 15 characters.
inline void NameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace braid
