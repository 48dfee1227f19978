braid_library(credentials SOURCES connection_string.cc credentials.cc sas_token.cc LINKS braid::protocol OpenSSL::Crypto)
