#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/fuzz/targets.h"
#include "tests/support/testing.h"

namespace braid::fuzz {

TEST_CASE("each fuzz target keeps its promises on its corpus, and accepts some of it") {
  for (const Target& target : Targets()) {
    DYNAMIC_SECTION(target.name) {
      int accepted = 0;
      for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(BRAID_CORPUS) / target.name)) {
        INFO(entry.path());
        std::ifstream file(entry.path(), std::ios::binary);
        REQUIRE(file.is_open());
        accepted += target.run(std::string(std::istreambuf_iterator<char>(file), {})) ? 1 : 0;
      }
      CHECK(accepted > 0);
    }
  }
}

}  // namespace braid::fuzz
