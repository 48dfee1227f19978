#pragma once

#include <cstddef>

namespace braid {

inline constexpr std::size_t kPoolBytesMax = 128UL * 1024 * 1024;

// How much the process keeps of the large blocks that no Buffer is using. It starts at kPoolBytesMax.
void LimitBufferPool(std::size_t bytes_max);

}  // namespace braid
