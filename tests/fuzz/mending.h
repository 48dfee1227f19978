// Putting right the sizes and checksums that a mutation breaks, so that it reaches what lies behind them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace braid::fuzz {

// How many bytes of a frame its size leaves out.
inline constexpr std::size_t kAmqpUncounted = 0;
inline constexpr std::size_t kKafkaUncounted = 4;
inline constexpr std::size_t kNativeUncounted = 12;

// Takes the whole frames at the front of `bytes`. Each starts with a 32-bit size, or is one of AMQP's protocol headers.
std::vector<std::string_view> SplitFrames(std::string_view& bytes, std::size_t uncounted_bytes);

// Of all that looks like a record batch, anywhere in `bytes`.
void MendBatchChecksums(std::string& bytes);

}  // namespace braid::fuzz
