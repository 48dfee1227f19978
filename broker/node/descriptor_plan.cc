#include "broker/node/descriptor_plan.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>

#include "broker/net/listener.h"
#include "protocol/error.h"

namespace braid {
namespace {

DescriptorPlan ShareOut(std::size_t limit, unsigned threads) {
  // Listeners, the catalog, journals, and files that are open for a moment.
  const std::size_t fixed = 64 + ConnectionSlots::kRefusalsMax + (std::size_t{4} * threads);
  const std::size_t spare = limit - std::min(limit, fixed);
  const std::size_t segments = std::clamp<std::size_t>(spare / 3, 4, 2048);
  const std::size_t key_files = std::clamp<std::size_t>(spare / 8, 20, 1024);  // RocksDB takes no fewer.
  return {segments, key_files, spare - std::min(spare, segments + key_files)};
}

}  // namespace

absl::StatusOr<DescriptorPlan> PlanDescriptors(std::size_t connections_wanted, unsigned threads) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  DescriptorPlan plan = ShareOut(limit.rlim_cur, threads);
  if (plan.connections >= connections_wanted) {
    plan.connections = connections_wanted;
    return plan;
  }
  std::size_t needed = connections_wanted;
  while (ShareOut(needed, threads).connections < connections_wanted) ++needed;
  const std::string shortage = fmt::format(
      "the limit of {} open files allows {} connections, not the {} of limits.connections_max; raise it to {} "
      "(ulimit -n, or LimitNOFILE under systemd)",
      limit.rlim_cur, plan.connections, connections_wanted, needed);
  if (plan.connections == 0) return Error(ErrorCode::kLimitExceeded, "{}", shortage);
  spdlog::warn("{}", shortage);
  return plan;
}

}  // namespace braid
