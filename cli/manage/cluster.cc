#include <thread>

#include "cli/commands.h"
#include "cli/manage/admin.h"
#include "cli/shell/output.h"
#include "cli/shell/table.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

constexpr Duration kDrainLookInterval = std::chrono::milliseconds(100);

absl::Status ShowClusterStatus(Arguments& arguments) {
  BRAID_ASSIGN_OR_RETURN(const Admin admin, ConnectAdmin(arguments));
  BRAID_ASSIGN_OR_RETURN(const json::object status, CallControl(admin, "cluster.status"));
  if (arguments.json()) return PrintJson(status);
  JsonFields fields(status);
  if (fields.Has("trouble"))
    Say(fmt::format("node {} may be out of date: {}", fields.Integer<int>("node"),
                    Printable(fields.String("trouble"))));
  if (const auto unowned = fields.Integer<std::size_t>("unowned_partitions"); unowned > 0)
    Say(fmt::format("partitions with no node: {}", unowned));
  Table table({{"NODE"}, {"STATE"}, {"ADDRESS"}, {"PARTITIONS"}, {"STORED"}, {"GROUPS"}, {"STARTED"}});
  for (JsonFields& node : fields.Objects("nodes")) {
    table.Add({std::to_string(node.Integer<int>("id")), node.String("state"), node.Object("addresses").String("native"),
               std::to_string(node.Integer<std::size_t>("partitions")),
               FormatMeasuredSize(node.Integer<std::uint64_t>("bytes")),
               fmt::format("{:.0f}%", 100 * node.Number("group_share")), node.String("started")});
  }
  return Print(table.Render());
}

absl::Status DrainClusterNode(Arguments& arguments) {
  const auto id = arguments.Integer("NODE", 1, INT32_MAX).value_or(0);
  const bool undo = arguments.Has("--undo");
  BRAID_ASSIGN_OR_RETURN(const Admin admin, ConnectAdmin(arguments));
  BRAID_RETURN_IF_ERROR(CallControl(admin, "cluster.drain", {{"node", id}, {"undo", undo}}).status());
  for (;; std::this_thread::sleep_for(kDrainLookInterval)) {
    BRAID_ASSIGN_OR_RETURN(const json::object status, CallControl(admin, "cluster.status"));
    std::vector<JsonFields> nodes = JsonFields(status).Objects("nodes");
    const auto node =
        std::ranges::find_if(nodes, [&](JsonFields& each) { return each.Integer<std::int64_t>("id") == id; });
    if (node == nodes.end()) return Error(ErrorCode::kNotFound, "node {} has left the cluster", id);
    const std::string state = node->String("state");
    if (!undo && state == "draining") continue;
    if (!undo && state != "drained") return Error(ErrorCode::kConflict, "node {} is {} now", id, Printable(state));
    if (arguments.json()) return AsReport(PrintJson(node->object()));
    Say(fmt::format("node {} {}", id,
                    undo ? "takes partitions and groups again" : "has no partitions or groups, and can be stopped"));
    return absl::OkStatus();
  }
}

}  // namespace

Command ClusterCommand() {
  const Example status{"See the nodes and what each has", "braid cluster status"};
  const Example drain{"Empty a node before work on its machine", "braid cluster drain 2"};
  return {
      .name = "cluster",
      .summary = "Show a cluster's nodes, or drain one",
      .examples = {status, drain},
      .subcommands = {
          {.name = "status", .summary = "List the live nodes", .examples = {status}, .run = ShowClusterStatus},
          {.name = "drain",
           .summary = "Move a node's partitions and groups to the others, and wait for that",
           .details = "The node still passes its clients on. It stays drained until --undo, even if it is restarted.",
           .options = {{.name = "NODE", .help = "The node's id", .required = true},
                       {"--undo", "", "Let it take its share again"}},
           .examples = {drain},
           .run = DrainClusterNode}}};
}

}  // namespace braid::cli
