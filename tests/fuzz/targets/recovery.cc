// A log's life, as steps of appends, marks, crashes and damage to any of its files. It never serves an event that was
// not written at that sequence, and loses none unless a segment or a journal was damaged.
#include <map>
#include <set>
#include "protocol/error.h"
#include "tests/fuzz/memory_log.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {
namespace {

void DamageAFile(MemoryLog& log, const std::string& path, std::string_view& steps) {
  std::string bytes = log.disk.Contents(path);
  const unsigned kind = TakeByte(steps) % 6;
  const auto take_place = [&] {
    const unsigned high = TakeByte(steps);
    return (high << 8 | TakeByte(steps)) % (bytes.size() + 1);
  };
  const std::size_t at = take_place();
  const std::size_t size = std::min<std::size_t>(TakeByte(steps), bytes.size() - at);
  if (kind == 0 && at < bytes.size()) bytes[at] = static_cast<char>(bytes[at] ^ size);
  if (kind == 1) bytes.resize(at);
  if (kind == 2) bytes.replace(at, size, size, '\0');
  if (kind == 3) bytes.replace(at, size, bytes.substr(take_place(), size));
  if (kind == 4) bytes += bytes.substr(at);
  log.disk.Overwrite(path, bytes);
  if (kind == 5) BRAID_CHECK(log.disk.Remove(path).ok());
}

}  // namespace

bool FuzzRecovery(std::string_view input) {
  constexpr std::size_t kStepBytesMax = 128;
  MemoryLog log;
  BRAID_CHECK(log.Start().ok());
  std::set<std::pair<Sequence, std::string>> written;  // A sequence that was lost may be given out again.
  bool may_lose = false;
  for (std::string_view steps = input.substr(0, kStepBytesMax); !steps.empty();) {
    const unsigned step = TakeByte(steps);
    const auto count = static_cast<std::int32_t>(written.size());
    if (step % 4 < 2) {
      const std::string body = fmt::format("{:{}}", count, 1 + step * 2);
      written.emplace(log.Append(body, step % 4 == 0 ? ProducerStamp() : ProducerStamp{step % 3, 0, count}), body);
    } else if (step % 4 == 2) {
      log.Mark();
    } else {
      log.Crash();
      for (unsigned faults = step / 4 % 4; faults > 0; --faults) {
        const unsigned choice = TakeByte(steps);
        const std::string_view suffix =
            std::array<std::string_view, 3>{kIndexSuffix, kSegmentSuffix, ".journal"}[choice % 3];
        const std::vector<std::string> paths = log.disk.Paths(suffix);
        if (!paths.empty()) DamageAFile(log, paths[choice / 3 % paths.size()], steps);
        may_lose = may_lose || suffix != kIndexSuffix;
      }
      BRAID_CHECK(log.Start().ok());
    }
  }
  const Served served = log.ReadAll(input.size() * 8);
  for (const ServedBatch& batch : served.batches) {
    BRAID_CHECK(batch.bodies.size() == 1 && written.contains({batch.first, batch.bodies[0]}));
  }
  BRAID_CHECK(may_lose || (served.batches.size() == written.size() && served.damages == 0));
  log.CheckUsable(served);
  return served.damages > 0;
}

}  // namespace braid::fuzz
