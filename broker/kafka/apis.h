// The requests that braid serves. One table says both what is advertised and what is dispatched.
#pragma once

#include <cstdint>
#include <string_view>

#include "broker/kafka/call.h"

namespace braid::kafka {

inline constexpr std::int16_t kProduceKey = 0;
inline constexpr std::int16_t kHeartbeatKey = 12;
inline constexpr std::int16_t kApiVersionsKey = 18;
inline constexpr std::int16_t kSaslAuthenticateKey = 36;

enum class Manner : std::uint8_t {
  kPlain,
  kDescribes,    // It is harmless to repeat, so a large reply can be dropped until there is memory for it.
  kBeforeLogin,  // It needs no credentials.
  kWaits,        // It may wait for others, so a closing connection does not wait for it.
};

struct Api {
  std::int16_t key;
  std::string_view name;
  std::int16_t lowest;
  std::int16_t highest;
  std::int16_t flexible_from;
  Handler* handle;
  Manner manner = Manner::kPlain;
};

// Null if it is not served.
const Api* FindApi(std::int16_t key);

// In the layout that every client can read, so that it can ask again.
void RefuseNewerApiVersions(Call& call);
// After the first version of the handshake, the token comes with no header.
absl::Status AnswerBareSaslToken(const CallPtr& call);

Handler AnswerMetadata, AnswerFindCoordinator, AnswerInitProducerId;
Handler AnswerSaslHandshake, AnswerSaslAuthenticate;
Handler AnswerProduce, AnswerFetch, AnswerListOffsets, AnswerDeleteRecords;
Handler AnswerJoinGroup, AnswerSyncGroup, AnswerHeartbeat, AnswerLeaveGroup;
Handler AnswerOffsetCommit, AnswerOffsetFetch, AnswerOffsetDelete;
Handler AnswerDescribeGroups, AnswerListGroups, AnswerDeleteGroups;
Handler AnswerCreateTopics, AnswerDeleteTopics, AnswerCreatePartitions;
Handler AnswerDescribeConfigs, AnswerAlterConfigs, AnswerIncrementalAlterConfigs;

}  // namespace braid::kafka
