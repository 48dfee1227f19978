// The bodies of the native protocol's produce and fetch requests, and of their replies (docs/reference/protocol.md).
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "braid/types.h"
#include "protocol/buffer.h"
#include "protocol/wire/frame.h"

namespace braid {

// How many batches of one producer a partition remembers, and so how many may be unanswered at once.
inline constexpr std::size_t kBatchesInFlightMax = 5;
inline constexpr std::size_t kProduceEntryBytes = 9;  // Before each batch.
inline constexpr Duration kWaitMax = std::chrono::seconds(60);

struct ProduceEntry {
  PartitionId partition = 0;
  // The producer has given up on, or has an answer for, all its earlier batches to this partition.
  bool oldest_unanswered = false;
  Buffer batch;
  // Kafka's rule, which is not sent natively: a producer that is known never skips a number, and starts an epoch at 0.
  bool without_gaps = false;
};

struct ProduceRequest {
  HubId hub{};
  std::vector<ProduceEntry> entries;
};

// Where a batch was stored.
struct Appended {
  Sequence first = 0;
  Timestamp enqueued;
  std::uint32_t charge = 0;  // In request units. The hub fills it in.
  bool duplicate = false;    // It was stored by an earlier attempt. The log tells the hub so; replies leave it out.
};

// One result for each entry, in their order.
using ProduceReply = std::vector<absl::StatusOr<Appended>>;

struct FetchEntry {
  PartitionId partition = 0;
  Sequence from = 0;
};

struct FetchRequest {
  HubId hub{};
  Duration wait{};
  std::uint32_t bytes_max = 0;
  std::vector<FetchEntry> entries;
};

struct Fetched {
  PartitionId partition = 0;
  Sequence next = 0;               // The end of the partition.
  absl::StatusOr<Buffer> batches;  // Whole stored batches. The first may start before `from`.
  std::uint32_t charge = 0;        // In request units.
};

// Only the partitions that have events or an error.
using FetchReply = std::vector<Fetched>;

OutgoingBytes Encode(const ProduceRequest& request);
OutgoingBytes Encode(const ProduceReply& reply);
OutgoingBytes Encode(const FetchRequest& request);
OutgoingBytes Encode(const FetchReply& reply);

// Batches in the results are slices of `body`. A failure is kMalformed.
absl::StatusOr<ProduceRequest> DecodeProduceRequest(const Buffer& body);
absl::StatusOr<ProduceReply> DecodeProduceReply(const Buffer& body);
absl::StatusOr<FetchRequest> DecodeFetchRequest(const Buffer& body);
absl::StatusOr<FetchReply> DecodeFetchReply(const Buffer& body);

}  // namespace braid
