// Where a partition starts and ends, where a time falls in it, and moving its start.
#include <utility>

#include "broker/kafka/apis.h"
#include "broker/kafka/topic_config.h"
#include "protocol/error.h"

namespace braid::kafka {
namespace {

constexpr std::int64_t kLatest = -1;
constexpr std::int64_t kEarliest = -2;

// One number for each partition of some topics.
struct NumberedParts {
  struct Part {
    std::int32_t partition = 0;
    std::int64_t number = 0;
    bool repeated = false;
  };
  Topic topic;
  std::vector<Part> parts;
};

struct FoundOffset {
  Code error = Code::kNone;
  Sequence offset = -1;
  std::int64_t time = -1;
};

using OffsetWork = void(const Call& call, const Hub& hub, PartitionId partition, std::int64_t number,
                        Callback<FoundOffset> done);
using OffsetLayout = void(Call& call, const FoundOffset& found);

// A partition that is listed twice is refused once, which also bounds the work of one request.
void MarkRepeats(std::vector<NumberedParts>& topics) {
  absl::flat_hash_map<std::pair<const Hub*, std::int32_t>, int> mentions;
  for (auto& [topic, parts] : topics) {
    const Hub* hub = topic.hub.get();
    std::erase_if(parts, [&](const auto& part) { return hub != nullptr && ++mentions[{hub, part.partition}] > 1; });
  }
  for (auto& [topic, parts] : topics) {
    for (auto& part : parts) part.repeated = mentions[{topic.hub.get(), part.partition}] > 1;
  }
}

std::vector<NumberedParts> ReadNumberedParts(Call& call, Right right, bool with_epochs) {
  std::vector<NumberedParts> topics(call.in.Count());
  for (auto& [topic, parts] : topics) {
    topic = call.FindTopic(call.in.String(), right);
    parts.resize(call.in.Count());
    for (auto& part : parts) {
      part.partition = call.in.Int32();
      if (with_epochs) call.in.Int32();
      part.number = call.in.Int64();
    }
  }
  MarkRepeats(topics);
  return topics;
}

void AnswerEachPart(const CallPtr& call, const std::vector<NumberedParts>& topics, OffsetWork* work,
                    OffsetLayout* write) {
  std::size_t count = 0;
  for (const NumberedParts& topic : topics) count += topic.parts.size();
  Gather<FoundOffset> gather(count, [call, topics, write](const std::vector<FoundOffset>& results) {
    auto result = results.begin();
    call->out.Count(topics.size());
    for (const auto& [topic, parts] : topics) {
      call->out.String(topic.name).Count(parts.size());
      for (const auto& part : parts) {
        call->out.Int32(part.partition);
        write(*call, *result++);
      }
    }
    call->Reply();
  });
  for (const auto& [topic, parts] : topics) {
    for (const auto& [partition, number, repeated] : parts) {
      if (const Fault fault = topic.Check(partition); !fault.ok()) {
        gather.Next()({fault.code});
      } else if (repeated) {
        gather.Next()({Code::kInvalidRequest});
      } else {
        work(*call, *topic.hub, static_cast<PartitionId>(partition), number, gather.Next());
      }
    }
  }
}

void FindOffset(const Call& /*call*/, const Hub& hub, PartitionId partition, std::int64_t time,
                Callback<FoundOffset> done) {
  PartitionLog& log = hub.log(partition);
  if (time == kLatest || time == kEarliest) {
    done({.offset = time == kLatest ? log.bounds().next : log.bounds().first});
  } else if (time < 0) {
    done({Code::kUnsupportedVersion});
  } else {
    log.SeekCreated(FromMilliseconds(time),
                    [done = std::move(done)](const absl::StatusOr<std::optional<CreatedEvent>>& found) mutable {
                      const std::optional<CreatedEvent> event = found.value_or(std::nullopt);
                      done(event ? FoundOffset{Code::kNone, event->sequence, Microseconds(event->created) / 1000}
                                 : FoundOffset{FaultOf(found.status()).code});
                    });
  }
}

void TrimTo(const Call& call, const Hub& hub, PartitionId partition, std::int64_t first, Callback<FoundOffset> done) {
  const std::shared_ptr<PartitionLog> log = hub.logs()[partition];
  const HubSettings settings = hub.record().settings;
  if (!ExpiresEvents(settings)) {
    call.Warn(fmt::format("hub '{}' keeps the newest record of every key, so none can be deleted", hub.name()));
    done({Code::kPolicyViolation});
  } else if (first < kLatest) {
    done({Code::kOffsetOutOfRange});
  } else {
    log->Trim(first == kLatest ? log->bounds().next : first,
              [log, done = std::move(done)](const absl::Status& trimmed) mutable {
                done({FaultOf(trimmed).code, trimmed.ok() ? log->bounds().first : -1});
              });
  }
}

}  // namespace

absl::Status AnswerListOffsets(const CallPtr& call) {
  call->in.Int32();                         // The replica that asks.
  if (call->version >= 2) call->in.Int8();  // With no transactions, the isolation levels are alike.
  const std::vector<NumberedParts> topics = ReadNumberedParts(*call, Right::kListen, call->version >= 4);
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  if (call->version >= 2) call->out.NoThrottle();
  AnswerEachPart(call, topics, FindOffset, [](Call& answered, const FoundOffset& found) {
    answered.out.Error(found.error).Int64(found.time).Int64(found.offset);
    if (answered.version >= 4) answered.out.Int32(-1);  // The leader's epoch.
  });
  return absl::OkStatus();
}

absl::Status AnswerDeleteRecords(const CallPtr& call) {
  const std::vector<NumberedParts> topics = ReadNumberedParts(*call, Right::kManage, false);
  call->in.Int32();  // A time limit.
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  call->out.NoThrottle();
  AnswerEachPart(call, topics, TrimTo,
                 [](Call& answered, const FoundOffset& found) { answered.out.Int64(found.offset).Error(found.error); });
  return absl::OkStatus();
}

}  // namespace braid::kafka
