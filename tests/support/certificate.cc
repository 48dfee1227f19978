#include "tests/support/certificate.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "tests/support/testing.h"

namespace braid::testing {

Certificate MakeCertificate(const std::filesystem::path& directory, const std::string& name,
                            const std::string& subject) {
  constexpr long kDaySeconds = 86400;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> x509(X509_new(), X509_free);
  X509_set_version(x509.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(x509.get()), 1);
  X509_gmtime_adj(X509_getm_notBefore(x509.get()), -kDaySeconds);
  X509_gmtime_adj(X509_getm_notAfter(x509.get()), kDaySeconds);
  X509_set_pubkey(x509.get(), key.get());
  X509_NAME* owner = X509_get_subject_name(x509.get());
  X509_NAME_add_entry_by_txt(owner, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                             0);
  X509_set_issuer_name(x509.get(), owner);
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> alternative(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, subject.c_str()), X509_EXTENSION_free);
  REQUIRE(X509_add_ext(x509.get(), alternative.get(), -1) == 1);
  REQUIRE(X509_sign(x509.get(), key.get(), EVP_sha256()) > 0);

  Certificate certificate{directory / (name + ".crt"), directory / (name + ".key")};
  using File = std::unique_ptr<BIO, decltype(&BIO_free)>;
  const File file(BIO_new_file(certificate.file.c_str(), "w"), BIO_free);
  const File key_file(BIO_new_file(certificate.key_file.c_str(), "w"), BIO_free);
  REQUIRE(PEM_write_bio_X509(file.get(), x509.get()) == 1);
  REQUIRE(PEM_write_bio_PrivateKey(key_file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);
  return certificate;
}

}  // namespace braid::testing
