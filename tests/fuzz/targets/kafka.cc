// A client of the Kafka port hears whole frames, in the order of its requests.
#include <algorithm>
#include "protocol/bytes.h"
#include "protocol/error.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/mending.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzKafka(std::string_view input) {
  const Transcript transcript = Converse(ListenerKind::kKafka, input, kKafkaUncounted);
  std::string_view said = transcript.said;
  std::string_view heard = transcript.heard;
  const std::vector<std::string_view> requests = SplitFrames(said, kKafkaUncounted);
  const std::vector<std::string_view> replies = SplitFrames(heard, kKafkaUncounted);
  BRAID_CHECK(heard.empty() && replies.size() <= requests.size());
  auto request = requests.begin();
  for (const std::string_view reply : replies) {
    if (reply.size() == kKafkaUncounted) continue;  // To a bare SASL token, which has no header.
    request = std::find_if(request, requests.end(), [&](std::string_view each) {
      return each.size() >= 12 && each.substr(8, 4) == reply.substr(4, 4);
    });
    BRAID_CHECK(request != requests.end());
    ++request;
  }
  return replies.size() > 1;
}

}  // namespace braid::fuzz
