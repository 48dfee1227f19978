// The HTTP API, the REST send and the console's files.
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzHttp(std::string_view input) { return CheckHttpReplies(Converse(ListenerKind::kHttp, input)); }

}  // namespace braid::fuzz
