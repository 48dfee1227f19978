#include "broker/kafka/apis.h"

#include <algorithm>
#include <array>

#include "protocol/error.h"

namespace braid::kafka {
namespace {

constexpr std::int16_t kNeverFlexible = INT16_MAX;

Handler AnswerApiVersions;

// The ranges are about those of Kafka 2.4, since some clients guess a release from them. Older librdkafka turns
// features off unless a range has the old version that it looks for: so Produce starts at 0, as Kafka 4's does, and
// serves from 3.
constexpr auto kApis = std::to_array<Api>({
    {kProduceKey, "Produce", 0, 8, 9, AnswerProduce},
    {1, "Fetch", 4, 11, 12, AnswerFetch, Manner::kWaits},
    {2, "ListOffsets", 1, 5, 6, AnswerListOffsets, Manner::kDescribes},
    {3, "Metadata", 0, 8, 9, AnswerMetadata, Manner::kDescribes},
    {8, "OffsetCommit", 2, 7, 8, AnswerOffsetCommit},
    {9, "OffsetFetch", 1, 5, 6, AnswerOffsetFetch, Manner::kDescribes},
    {10, "FindCoordinator", 0, 2, 3, AnswerFindCoordinator},
    {11, "JoinGroup", 0, 5, 6, AnswerJoinGroup, Manner::kWaits},
    {kHeartbeatKey, "Heartbeat", 0, 3, 4, AnswerHeartbeat},
    {13, "LeaveGroup", 0, 3, 4, AnswerLeaveGroup},
    {14, "SyncGroup", 0, 3, 4, AnswerSyncGroup, Manner::kWaits},
    {15, "DescribeGroups", 0, 4, 5, AnswerDescribeGroups, Manner::kDescribes},
    {16, "ListGroups", 0, 4, 3, AnswerListGroups, Manner::kDescribes},
    {17, "SaslHandshake", 0, 1, kNeverFlexible, AnswerSaslHandshake, Manner::kBeforeLogin},
    {kApiVersionsKey, "ApiVersions", 0, 4, 3, AnswerApiVersions, Manner::kBeforeLogin},
    {19, "CreateTopics", 2, 4, 5, AnswerCreateTopics},
    {20, "DeleteTopics", 1, 3, 4, AnswerDeleteTopics},
    {21, "DeleteRecords", 0, 1, 2, AnswerDeleteRecords},
    {22, "InitProducerId", 0, 1, 2, AnswerInitProducerId},
    {32, "DescribeConfigs", 1, 3, 4, AnswerDescribeConfigs, Manner::kDescribes},
    {33, "AlterConfigs", 0, 1, 2, AnswerAlterConfigs},
    {kSaslAuthenticateKey, "SaslAuthenticate", 0, 1, 2, AnswerSaslAuthenticate, Manner::kBeforeLogin},
    {37, "CreatePartitions", 0, 1, 2, AnswerCreatePartitions},
    {42, "DeleteGroups", 0, 1, 2, AnswerDeleteGroups},
    {44, "IncrementalAlterConfigs", 0, 0, 1, AnswerIncrementalAlterConfigs},
    {47, "OffsetDelete", 0, 0, kNeverFlexible, AnswerOffsetDelete},
});

void WriteRanges(Writer& out, std::span<const Api> apis) {
  out.Count(apis.size());
  for (const Api& api : apis) out.Int16(api.key).Int16(api.lowest).Int16(api.highest).NoTags();
}

absl::Status AnswerApiVersions(const CallPtr& call) {
  if (call->version >= 3) {
    call->client->software = call->in.String().substr(0, kClientNameBytesMax);
    call->in.String();  // Its version.
    call->in.SkipTags();
  }
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  WriteRanges(call->out.Error(Code::kNone), kApis);
  if (call->version >= 1) call->out.NoThrottle().NoTags();
  call->Reply();
  return absl::OkStatus();
}

}  // namespace

const Api* FindApi(std::int16_t key) {
  const auto* found = std::ranges::find(kApis, key, &Api::key);
  return found == kApis.end() ? nullptr : found;
}

void RefuseNewerApiVersions(Call& call) {
  WriteRanges(call.out.Error(Code::kUnsupportedVersion), {FindApi(kApiVersionsKey), 1});
  call.Reply();
}

}  // namespace braid::kafka
