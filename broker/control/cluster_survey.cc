#include "broker/control/cluster_survey.h"

#include "broker/control/call.h"
#include "broker/hub/units.h"
#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::string_view kCoveredUnits = "covered_units";

bool SurveysGroups(std::string_view name) { return name.starts_with("group."); }

// Of the units that the call is about, in order.
std::vector<Owner> OwnersSurveyed(const Ownership& ownership, std::string_view name, const json::object& arguments,
                                  const Hub& hub) {
  if (SurveysGroups(name)) return OwnersOfUnits(ownership, kGroupsHub, kGroupUnits);
  const auto only = JsonFields(arguments).OptionalInteger<PartitionId>("partition");
  if (only && *only < hub.partition_count()) return {hub.OwnerOf(*only)};
  return OwnersOfUnits(ownership, hub.id(), hub.partition_count());
}

absl::Status Moving(std::string_view name, const Hub& hub) {
  return Error(ErrorCode::kNotOwner, "the {} of hub '{}' are moving between nodes",
               SurveysGroups(name) ? "groups" : "partitions", hub.name());
}

}  // namespace

void RunOwnPart(const Services& services, std::string_view name, const json::object& arguments, Caller caller,
                Callback<ControlReply> done) {
  const std::shared_ptr<Hub> hub = services.hubs.Lookup(JsonFields(arguments).String("hub", ""));
  if (!hub || TraitsOfCall(name).place != CallPlace::kAllNodes) {
    RunControlCallHere(services, name, arguments, std::move(caller), std::move(done));
    return;
  }
  auto owners = [&ownership = services.hubs.ownership(), name = std::string(name), arguments, hub] {
    return OwnersSurveyed(ownership, name, arguments, *hub);
  };
  std::vector<Owner> before = owners();
  absl::Status moving = Moving(name, *hub);
  if (ChangingHands(*hub->cluster(), before)) {
    done(std::move(moving));
    return;
  }
  auto add_units = [owners = std::move(owners), before = std::move(before), moving = std::move(moving),
                    done = std::move(done)](ControlReply reply) mutable {
    if (!SameTenures(before, owners())) reply = std::move(moving);
    if (reply.ok()) {
      json::array& covered = (*reply)[kCoveredUnits].emplace_array();
      for (std::size_t unit = 0; unit < before.size(); ++unit) {
        if (before[unit].local) covered.push_back(unit);
      }
    }
    done(std::move(reply));
  };
  RunControlCallHere(services, name, arguments, std::move(caller), std::move(add_units));
}

absl::Status TakeCoverage(const Ownership& ownership, std::string_view name, NodeAnswers& nodes) {
  std::vector<int> times(OwnersSurveyed(ownership, name, nodes.arguments, *nodes.hub).size());
  for (auto& [node, answer] : nodes.answers) {
    if (const json::array* covered = answer[kCoveredUnits].if_array()) {
      for (const json::value& unit : *covered) {
        boost::system::error_code fault;
        if (const auto id = unit.to_number<std::size_t>(fault); !fault && id < times.size()) ++times[id];
      }
    }
    answer.erase(kCoveredUnits);
  }
  return std::ranges::all_of(times, [](int each) { return each == 1; }) ? absl::OkStatus() : Moving(name, *nodes.hub);
}

}  // namespace braid
