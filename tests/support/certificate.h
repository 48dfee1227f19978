#pragma once

#include <filesystem>
#include <string>

namespace braid::testing {

struct Certificate {
  std::string file;
  std::string key_file;
  std::string authority_file;
};

// With an authority of its own. The files' names start with `name`.
Certificate MakeCertificate(const std::filesystem::path& directory, const std::string& name, const std::string& host);

}  // namespace braid::testing
