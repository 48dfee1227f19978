// The Blob calls of checkpoint stores.
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {

bool FuzzBlob(std::string_view input) { return CheckHttpReplies(Converse(ListenerKind::kBlob, input)); }

}  // namespace braid::fuzz
