#pragma once

#include <span>
#include <string_view>

namespace braid {

// A file that braid_embed() built into the program.
struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

}  // namespace braid
