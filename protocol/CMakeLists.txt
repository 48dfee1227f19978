braid_library(protocol
  SOURCES address.cc buffer.cc compression.cc crc32c.cc error.cc frame.cc hub_settings.cc json.cc key_hash.cc limits.cc
          messages.cc record_batch.cc text.cc units.cc
  LINKS PkgConfig::isal PkgConfig::codecs ZLIB::ZLIB)
target_include_directories(braid_protocol PUBLIC include)

braid_library(stream ASIO SOURCES stream.cc LINKS braid::protocol OpenSSL::SSL)

add_subdirectory(client)

braid_library(key_path SOURCES key_path.cc LINKS braid::protocol simdjson::simdjson)
