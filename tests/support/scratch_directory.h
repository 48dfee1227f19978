#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "protocol/error.h"

namespace braid::testing {

// A new directory, which is removed with all that it holds.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "braid-test-XXXXXX";
    BRAID_CHECK(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace braid::testing
