#include "scripts/load_test/probe_support.h"

#include <algorithm>
#include <thread>

#include "braid/admin.h"
#include "protocol/error.h"
#include "protocol/steady_time.h"

namespace braid::probe {

std::uint64_t Scatter(std::uint64_t number) {
  for (int round = 0; round < 3; ++round) {
    number = (number + 1) * 0x9E3779B97F4A7C15;
    number ^= number >> 32;
  }
  return number;
}

std::string KeyNumbered(std::uint64_t number) { return fmt::format("{:016x}", Scatter(number)); }

void AppendFiller(std::string& text, std::size_t size, std::uint64_t seed) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz234567";
  constexpr std::size_t kLettersInAWord = 12;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < size; ++i, bits /= kLetters.size()) {
    if (i % kLettersInAWord == 0) bits = seed = Scatter(seed);
    text += kLetters[bits % kLetters.size()];
  }
}

double MedianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

absl::StatusOr<double> SecondsFor(absl::FunctionRef<absl::Status()> work) {
  const SteadyTime start = SteadyClock::now();
  BRAID_RETURN_IF_ERROR(work());
  return std::chrono::duration<double>(SteadyClock::now() - start).count();
}

absl::StatusOr<double> MedianSecondsFor(std::size_t count, absl::FunctionRef<absl::Status(std::size_t)> work) {
  std::vector<double> times(count);
  for (std::size_t i = 0; i < count; ++i) {
    BRAID_ASSIGN_OR_RETURN(times[i], SecondsFor([&] { return work(i); }));
  }
  return MedianOf(std::move(times));
}

absl::Status AwaitIndex(const ProbedHub& hub) {
  BRAID_ASSIGN_OR_RETURN(const Admin admin, Admin::Connect(hub.connection));
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    BRAID_ASSIGN_OR_RETURN(const HubInfo info, admin.ShowHub(hub.name));
    if (!info.partitions.at(0).indexed) return Error(ErrorCode::kInvalidArgument, "hub '{}' has no index", hub.name);
    if (std::ranges::all_of(info.partitions, [](const PartitionInfo& each) { return each.indexed == each.next; })) {
      return absl::OkStatus();
    }
  }
}

}  // namespace braid::probe
