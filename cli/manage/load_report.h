// Where a hub's load is, as people read it.
#pragma once

#include <string>

#include "braid/admin.h"

namespace braid::cli {

// Each is a paragraph that starts with a blank line, or nothing.
std::string RenderShards(const HubInfo& hub);
std::string RenderHotKeys(const HubInfo& hub);

}  // namespace braid::cli
