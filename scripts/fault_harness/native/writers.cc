#include <memory>

#include "braid/producer.h"
#include "braid/query.h"
#include "scripts/fault_harness/native/clients.h"

namespace braid::soak {
namespace {

constexpr Sequence kBulkLeadMax = 100'000;  // In a partition. Retention keeps several times as many.
constexpr std::int64_t kActiveKeys = 32;
constexpr int kChunksPerKey = 6;
constexpr std::int64_t kHotRows = 4;
constexpr std::int64_t kAllRows = 200;
constexpr Duration kForever = std::chrono::hours(1);

std::string_view OutcomeOf(const absl::Status& status) {
  if (status.ok()) return "acknowledged";
  return MayHaveBeenStored(status) ? "unknown" : "refused";
}

// Consecutive events of one key, which are recorded once all have their answers.
class SentChunk {
 public:
  SentChunk(std::string client, SharedStream& stream, std::string key, std::int64_t number, std::int64_t count)
      : client_(std::move(client)),
        stream_(stream),
        key_(std::move(key)),
        number_(number),
        answers_(count),
        unanswered_(count) {}

  void Answer(std::int64_t index, const SendResult& result) {
    answers_[index] = {OutcomeOf(result.status()), result.ok() ? std::int64_t{result->partition} : -1,
                       result.ok() ? result->sequence - index : 0};
    if (--unanswered_ > 0) return;
    const auto count = std::ssize(answers_);
    for (std::int64_t first = 0, next = 1; next <= count; ++next) {
      if (next == count || answers_[next] != answers_[first]) RecordRun(std::exchange(first, next), next);
    }
  }

 private:
  // Equal for the events of one run.
  struct Place {
    std::string_view outcome;
    std::int64_t partition = -1;
    Sequence sequence_less_index = 0;

    friend bool operator==(const Place&, const Place&) = default;
  };

  void RecordRun(std::int64_t first, std::int64_t next) {
    const Place& place = answers_[first];
    Record(R"("Write","{}","{}","{}",{},{},"{}",{},{},{:.6f},{:.6f})", client_, stream_.hub, key_, number_ + first,
           next - first, place.outcome, place.partition, place.partition < 0 ? -1 : place.sequence_less_index + first,
           start_, Seconds());
    if (place.partition < 0) return;
    const std::lock_guard lock(stream_.mutex);
    stream_.acknowledged.at(place.partition) = place.sequence_less_index + next;
    stream_.latest_key = key_;
  }

  std::string client_;
  SharedStream& stream_;
  std::string key_;
  std::int64_t number_;
  double start_ = Seconds();
  std::vector<Place> answers_;
  std::atomic<std::int64_t> unanswered_;
};

// Sends without waiting for answers, so that one key has several batches in flight. Keys are replaced as they age.
class ChunkSender {
 public:
  ChunkSender(SoakClient& client, SharedStream& stream, Duration delivery_timeout)
      : client_(client), stream_(stream), producer_(client.Await([&] {
          return Producer::Open(stream.hub, {.connection = client.connection,
                                             .batch_bytes_max = 256UL * 1024,
                                             .memory_bytes_max = 4UL * 1024 * 1024,
                                             .delivery_timeout = delivery_timeout});
        })) {}

  void Send(std::int64_t count) {
    ActiveKey& key = keys_.at(client_.Between(0, kActiveKeys - 1));
    if (key.chunks_left == 0) key = {fmt::format("{}.{}", client_.name, keys_made_++), 0, kChunksPerKey};
    --key.chunks_left;
    const auto chunk = std::make_shared<SentChunk>(client_.name, stream_, key.name, key.number, count);
    std::string body;
    for (std::int64_t index = 0; index < count; ++index) {
      MakeBody(body, key.name, key.number++);
      const absl::Status accepted =
          producer_.Send({body}, {.partition_key = key.name},
                         [chunk, index](const SendResult& result) { chunk->Answer(index, result); });
      if (!accepted.ok()) chunk->Answer(index, accepted);
    }
  }

 private:
  struct ActiveKey {
    std::string name;
    std::int64_t number = 0;
    int chunks_left = 0;
  };

  SoakClient& client_;
  SharedStream& stream_;
  Producer producer_;
  std::array<ActiveKey, kActiveKeys> keys_;
  std::int64_t keys_made_ = 0;
};

bool IsFarAhead(const SharedStream& stream) {
  for (PartitionId i = 0; i < kSoakPartitions; ++i) {
    const Sequence slowest = std::min({stream.read[i].load(), stream.committed[i].load(), stream.queried[i].load()});
    if (stream.acknowledged[i] - slowest > kBulkLeadMax) return true;
  }
  return false;
}

std::string AnyRow(SoakClient& client) {
  return fmt::format("row.{}", client.Between(0, (client.Between(0, 2) == 0 ? kAllRows : kHotRows) - 1));
}

void PutRow(SoakClient& client, Producer& producer, const std::string& row, std::int64_t number) {
  const std::int64_t choice = client.Between(0, 9);
  const std::string value = choice == 0 ? "" : fmt::format("{}.{}", client.name, number);
  const RowCondition condition = choice == 1 ? RowCondition::Absent() : RowCondition();
  const double start = Seconds();
  const SendResult result =
      producer.Send(value.empty() ? Event::Delete() : Event{value}, {.partition_key = row, .condition = condition});
  Record(R"("Put","{}","{}","{}","{}",{:.6f},{:.6f})", client.name, row, value, OutcomeOf(result.status()), start,
         Seconds());
}

void GetRow(const SoakClient& client, const QueryClient& queries, const std::string& row) {
  const double start = Seconds();
  const absl::StatusOr<std::optional<Row>> found = queries.Get(row);
  if (!Succeeded(client.name, found.status())) return;
  Record(R"("Get","{}","{}","{}",{:.6f},{:.6f})", client.name, row, *found ? (*found)->body : "", start, Seconds());
}

}  // namespace

// Makes up for the time that faults take, so that the rate holds for the whole run.
void WriteInBulk(SoakClient client, SharedStream& stream, double events_a_second) {
  ChunkSender sender(client, stream, kForever);
  for (double due = Seconds(); !*client.finishing;) {
    if (Seconds() < due || IsFarAhead(stream)) {
      SleepSeconds(0.005);
      continue;
    }
    const std::int64_t count = client.Between(100, 2000);
    sender.Send(count);
    due += static_cast<double>(count) / events_a_second;
  }
}

// Gives up during most faults, which tests what MayHaveBeenStored() says.
void WriteImpatiently(SoakClient client, SharedStream& stream) {
  ChunkSender sender(client, stream, std::chrono::seconds(1));
  while (!*client.finishing) {
    sender.Send(client.Between(1, 30));
    SleepSeconds(static_cast<double>(client.Between(0, 250)) / 1000);
  }
}

void UseRows(SoakClient client) {
  Producer producer = client.Await(
      [&] { return Producer::Open("rows", {.connection = client.connection, .delivery_timeout = kForever}); });
  const QueryClient queries =
      client.Await([&] { return QueryClient::Open("rows", {.connection = client.connection}); });
  for (std::int64_t number = 0; !*client.finishing; ++number) {
    const std::string row = AnyRow(client);
    GetRow(client, queries, row);
    PutRow(client, producer, row, number);
    GetRow(client, queries, row);
    SleepSeconds(0.1);
  }
}

}  // namespace braid::soak
