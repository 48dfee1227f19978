#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "broker/log/log_context.h"
#include "tests/support/scratch_directory.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

TEST_CASE("a bulk read gives a real file's bytes, whether they are cached, evicted, unsynced or past its end") {
  std::mt19937 random(Seed());
  const ScratchDirectory directory;
  const std::shared_ptr<File> file = Unwrap(OpenPosixDisk(directory.path())->Open("file", Disk::IfMissing::kCreate));
  const int descriptor = open((directory.path() / "file").c_str(), O_RDONLY | O_CLOEXEC);
  std::string written;
  for (int round = 0; round < 20; ++round) {
    std::string added(1 + (random() % kMiB), '\0');
    std::ranges::generate(added, std::ref(random));
    RequireOk(file->Sync());
    REQUIRE(posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED) == 0);
    RequireOk(WriteBytes(*file, written.size(), added));
    written += added;
    if (round == 10) std::filesystem::remove(directory.path() / "file");  // As retention does under a reader.
    for (int read = 0; read < 10; ++read) {
      const std::size_t position = random() % written.size();
      const std::size_t size = read == 0 ? written.size() - position : random() % (2 * kMiB);
      CAPTURE(round, position, size);
      const bool same = Unwrap(file->ReadInBulk(position, size)).view() == written.substr(position, size);
      REQUIRE(same);
    }
  }
  close(descriptor);
}

}  // namespace
}  // namespace braid::testing
