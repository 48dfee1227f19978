// Listing, describing and deleting groups.
#include <absl/strings/ascii.h>

#include "broker/groups/group_directory.h"
#include "broker/hub/units.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/group_fields.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::kafka {
namespace {

constexpr auto kGroupStateNames =
    std::to_array<const char*>({"Empty", "PreparingRebalance", "CompletingRebalance", "Stable", "Dead"});

const char* StateName(ClassicState state) { return kGroupStateNames.at(static_cast<std::size_t>(state)); }

void WriteDescription(Call& call, std::string_view name, const ClassicDescription& group) {
  Writer& out = call.out;
  out.Error(Conclude(call, name, group.outcome)).String(name).String(group.outcome.ok() ? StateName(group.state) : "");
  out.String(group.protocol_type).String(group.protocol).Count(group.members.size());
  for (const ClassicMember& member : group.members) {
    out.String(member.name.id);
    if (call.version >= 4) out.String(member.name.instance);
    out.String(member.client).String(member.host.empty() ? "" : "/" + member.host);
    out.Bytes(member.metadata).Bytes(member.assignment);
  }
  if (call.version >= 3) out.Int32(kOperationsNotGiven);
}

}  // namespace

absl::Status AnswerDescribeGroups(const CallPtr& call) {
  const std::vector<std::string_view> names = call->in.Strings();
  if (call->version >= 3) call->in.Bool();  // Whether to say what the client may do.
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  if (call->version >= 1) call->out.NoThrottle();
  call->out.Count(names.size());
  std::map<std::string_view, ClassicDescription> described;  // A name that is repeated costs only its bytes.
  for (const std::string_view name : names) {
    if (call->out.overflowed()) break;
    const auto [place, added] = described.try_emplace(name);
    if (added) place->second = call->context.groups.Describe(*call->principal, std::string(name));
    WriteDescription(*call, name, place->second);
  }
  call->Reply();
  return absl::OkStatus();
}

absl::Status AnswerListGroups(const CallPtr& call) {
  std::set<std::string> states;
  if (call->version >= 4) {
    for (const std::string_view state : call->in.Strings()) {
      states.insert(absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(state))));
    }
  }
  call->in.SkipTags();
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  const Ownership& ownership = call->services.hubs.ownership();
  const Cluster* cluster = ownership.cluster();
  const auto owners = [&] { return OwnersOfUnits(ownership, kGroupsHub, cluster != nullptr ? kGroupUnits : 0); };
  const std::vector<Owner> before = owners();
  std::map<std::string, KafkaGroups::Listed> groups = call->context.groups.List(*call->principal);
  const bool loading = cluster != nullptr && (ChangingHands(*cluster, before) || !SameTenures(before, owners()));
  std::erase_if(groups, [&](const auto& each) {
    return !states.empty() && !states.contains(absl::AsciiStrToLower(StateName(each.second.state)));
  });
  Writer& out = call->out;
  if (call->version >= 1) out.NoThrottle();
  out.Error(loading ? Code::kCoordinatorLoadInProgress : Code::kNone).Count(groups.size());
  for (const auto& [name, group] : groups) {
    out.String(name).String(group.protocol_type);
    if (call->version >= 4) out.String(StateName(group.state));
    out.NoTags();
  }
  out.NoTags();
  call->Reply();
  return absl::OkStatus();
}

absl::Status AnswerDeleteGroups(const CallPtr& call) {
  std::vector<std::string_view> names = call->in.Strings();
  BRAID_RETURN_IF_ERROR(call->in.Finish());
  DropRepeats(names);
  Gather<Fault> gather = ReplyForEachName(call, names, false);
  for (const std::string_view name : names) {
    call->services.group_directory.DeleteEverywhere(
        *call->principal, std::string(name), [call, name, done = gather.Next()](const GroupOutcome& outcome) mutable {
          done({Conclude(*call, name, outcome)});
        });
  }
  return absl::OkStatus();
}

}  // namespace braid::kafka
