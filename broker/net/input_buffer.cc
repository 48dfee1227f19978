#include "broker/net/input_buffer.h"

#include <cstring>

namespace braid {

std::span<char> InputBuffer::Room() {
  constexpr std::size_t kQuietBytes = 4 * kKiB;
  const std::string_view held = bytes();
  const std::size_t size = filled_ || held.size() > kQuietBytes / 2 ? kBytesMax : kQuietBytes;
  const Buffer next = buffer_.size() == size ? buffer_ : Buffer::Allocate(size);
  if (!held.empty() && held.data() != next.data()) std::memmove(next.data(), held.data(), held.size());
  buffer_ = next;
  begin_ = 0;
  end_ = held.size();
  return {buffer_.data() + end_, size - end_};
}

void InputBuffer::Received(std::size_t size) {
  end_ += size;
  filled_ = end_ == buffer_.size();
}

}  // namespace braid
