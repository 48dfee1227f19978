// Loading a configuration from text.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "broker/config/config.h"
#include "tests/support/testing.h"

namespace braid {

inline absl::StatusOr<Config> Load(std::string_view yaml, ConfigSources sources = {}) {
  const int descriptor = ::memfd_create("braid.yaml", 0);
  REQUIRE(::write(descriptor, yaml.data(), yaml.size()) == std::ssize(yaml));
  sources.file = fmt::format("/proc/self/fd/{}", descriptor);
  absl::StatusOr<Config> config = LoadConfig(sources);
  ::close(descriptor);
  return config;
}

inline std::string FaultOf(std::string_view yaml, ConfigSources sources = {}) {
  const absl::StatusOr<Config> config = Load(yaml, std::move(sources));
  REQUIRE_FALSE(config.ok());
  return MessageOf(config.status());
}

inline std::string Widen(std::u16string_view text, std::size_t width, bool big_endian) {
  std::string bytes;
  for (const char32_t unit : text) {
    for (std::size_t i = 0; i < width; ++i) bytes += static_cast<char>(unit >> (8 * (big_endian ? width - 1 - i : i)));
  }
  return bytes;
}

}  // namespace braid
