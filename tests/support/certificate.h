#pragma once

#include <filesystem>
#include <string>

namespace braid::testing {

struct Certificate {
  std::string file;  // Self-signed, so it is its own authority.
  std::string key_file;
};

// Writes NAME.crt and NAME.key. `subject` is as in OpenSSL's subjectAltName, such as "IP:127.0.0.1".
Certificate MakeCertificate(const std::filesystem::path& directory, const std::string& name,
                            const std::string& subject);

}  // namespace braid::testing
