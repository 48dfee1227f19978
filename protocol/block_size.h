#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace braid {

// What a Buffer of `size` bytes takes. Four sizes to each doubling, so that at most a fifth of a large block is wasted.
inline std::size_t BlockSizeFor(std::size_t size) {
  constexpr std::size_t kStepMin = 64;
  const std::size_t step = std::max(std::bit_floor(size) / 4, kStepMin);
  return (size + step - 1) & ~(step - 1);
}

}  // namespace braid
