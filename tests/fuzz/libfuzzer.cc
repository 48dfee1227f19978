// braid-fuzz --target=NAME [libFuzzer's arguments]. Without a target, it prints their names.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <random>

#include "protocol/bytes.h"
#include "tests/fuzz/mending.h"
#include "tests/fuzz/targets.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t size_max);

namespace braid::fuzz {
namespace {

const Target* chosen_target = nullptr;

void MutateFrame(std::string& frame, std::size_t uncounted_bytes) {
  constexpr std::size_t kGrowthMax = 256;
  const std::size_t size = frame.size();
  frame.resize(size + kGrowthMax);
  frame.resize(4 + LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(frame.data()) + 4, size - 4, frame.size() - 4));
  frame.resize(std::max(frame.size(), uncounted_bytes));
  if (!frame.starts_with("AMQP")) StoreBigEndian<std::uint32_t>(frame.data(), frame.size() - uncounted_bytes);
}

// Changes, repeats or drops one frame, and keeps every size true. Empty if there are no frames.
std::string MutateFrames(std::string_view input, std::size_t uncounted_bytes, std::minstd_rand& random) {
  std::string output(1, static_cast<char>(TakeByte(input)));
  const std::vector<std::string_view> found = SplitFrames(input, uncounted_bytes);
  if (found.empty()) return "";
  std::vector<std::string> frames(found.begin(), found.end());
  const auto frame = frames.begin() + random() % frames.size();
  if (const auto kind = random() % 10; kind == 0) {
    frames.erase(frame);
  } else if (kind == 1) {
    frames.emplace(frame + 1, found[random() % found.size()]);
  } else {
    MutateFrame(*frame, uncounted_bytes);
  }
  for (const std::string& each : frames) output += each;
  return output.append(input);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const Target& target : Targets()) {
      if (argument == "--target=" + std::string(target.name)) chosen_target = &target;
    }
  }
  if (chosen_target != nullptr) return 0;
  for (const Target& target : Targets()) std::cout << target.name << '\n';
  std::exit(*count == 1 ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen_target->run({data, size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t size_max,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (chosen_target->uncounted_bytes && random() % 4 != 0) {
    auto* bytes = reinterpret_cast<char*>(data);
    const std::string changed = MutateFrames({bytes, size}, *chosen_target->uncounted_bytes, random);
    if (!changed.empty() && changed.size() <= size_max) return changed.copy(bytes, size_max);
  }
  return LLVMFuzzerMutate(data, size, size_max);
}

}  // namespace braid::fuzz
