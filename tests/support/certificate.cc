#include "tests/support/certificate.h"

#include <fstream>

#include "cli/access/certificates.h"
#include "tests/support/testing.h"

namespace braid::testing {

Certificate MakeCertificate(const std::filesystem::path& directory, const std::string& name, const std::string& host) {
  constexpr Duration kLife = std::chrono::days(1);
  const cli::PemPair authority = Unwrap(cli::MakeAuthority(kLife));
  const cli::PemPair server = Unwrap(cli::IssueCertificate(authority, std::span(&host, 1), kLife));
  Certificate files{directory / (name + ".crt"), directory / (name + ".key"), directory / (name + "-ca.crt")};
  std::ofstream(files.file) << server.certificate;
  std::ofstream(files.key_file) << server.key;
  std::ofstream(files.authority_file) << authority.certificate;
  return files;
}

}  // namespace braid::testing
