// One client of a MemoryBroker, from connecting to being forgotten.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "broker/node/node_config.h"

namespace braid::fuzz {

struct Transcript {
  std::string said;
  std::string heard;
};

// The input is what the client says, after a byte for how:
//
//   bits 0-1   It sends a frame at a time, all at once, or pieces of 7 or 100 bytes.
//   bit 2      The broker has an access key.
//   bit 3      It reads nothing until it has said everything.
//   bit 4      It does not wait for answers.
//   bits 5-6   At the end the broker asks the session to finish; or the client half closes first; or it vanishes.
//   bit 7      The checksums of its batches are not mended.
//
// Whatever it says, the session must close when asked, and then be freed with all its memory; and the logs must hold
// only sound events.
Transcript Converse(ListenerKind listener, std::string_view input, std::optional<std::size_t> uncounted_bytes = {});

// Of HTTP: each reply must be whole, with a body of the type that it claims, and none may be an internal error.
// Returns whether any was a success.
bool CheckHttpReplies(const Transcript& transcript);

}  // namespace braid::fuzz
