// The fault harness's native clients. Each runs on a thread of its own. ../workload.py lists their names and hubs.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <random>
#include <string>

#include "braid/connection.h"
#include "scripts/fault_harness/native/records.h"

namespace braid::soak {

inline constexpr PartitionId kSoakPartitions = 4;

using Positions = std::array<std::atomic<Sequence>, kSoakPartitions>;

// What the clients of one stream share.
struct SharedStream {
  std::string hub;
  Positions acknowledged{};
  // A bulk writer waits for all three, so that retention never has a right to what they have yet to see.
  Positions read{};
  Positions committed{};
  Positions queried{};

  std::mutex mutex;
  std::string latest_key;  // Of the last acknowledged write.
};

struct SoakClient {
  std::string name;
  ConnectionOptions connection;
  std::mt19937_64 random;
  const std::atomic<bool>* finishing = nullptr;

  std::int64_t Between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution<std::int64_t>(least, most)(random);
  }

  // Calls `open` until it gives a client of the SDK.
  auto Await(auto open) const {
    for (;;) {
      auto opened = open();
      if (Succeeded(name, opened.status())) return *std::move(opened);
    }
  }
};

// These return when the run is finishing, once every write has its answer.
void WriteInBulk(SoakClient client, SharedStream& stream, double events_a_second);
void WriteImpatiently(SoakClient client, SharedStream& stream);
void UseRows(SoakClient client);

// These go on until the process ends.
[[noreturn]] void FollowStream(const SoakClient& client, SharedStream& stream);
[[noreturn]] void ConsumeInGroup(SoakClient client, SharedStream& stream);
[[noreturn]] void QueryHistories(SoakClient client, SharedStream& stream);

// Reads what these partitions hold now, or all if none is given.
void ReadRetained(const SoakClient& client, const std::string& hub, const std::vector<PartitionId>& partitions);

}  // namespace braid::soak
