braid_library(certificates SOURCES certificates.cc LINKS braid::protocol OpenSSL::Crypto)
braid_library(access_commands SOURCES access.cc tls.cc LINKS braid::certificates braid::config braid::connection)
