#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#include <cstdlib>
#include <iostream>
#include <random>

#include "tests/support/testing.h"

namespace braid::testing {

std::uint32_t Seed() {
  static const std::uint32_t seed = [] {
    const char* chosen = std::getenv("BRAID_TEST_SEED");
    const auto value = chosen != nullptr ? static_cast<std::uint32_t>(std::stoul(chosen)) : std::random_device()();
    std::cerr << "BRAID_TEST_SEED=" << value << '\n';
    return value;
  }();
  return seed;
}

}  // namespace braid::testing
