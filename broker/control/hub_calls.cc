#include <absl/strings/ascii.h>

#include "broker/control/call.h"
#include "broker/control/heat_report.h"
#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/load_json.h"

namespace braid {
namespace {

json::object HubToJson(const Hub& hub, bool with_partitions) {
  const HubRecord record = hub.record();
  json::object object = HubSettingsToJson(record.settings);
  const std::shared_ptr<HubKeys> keys = hub.keys().value_or(nullptr);
  const auto if_on = [&](std::int64_t number) { return keys ? json::value(number) : nullptr; };
  json::array partitions;
  std::int64_t events = 0;
  std::uint64_t bytes = 0;
  for (PartitionId id = 0; id < hub.partition_count(); ++id) {
    const IndexProgress index = keys ? keys->partition(id).progress() : IndexProgress();  // Before the end moves on.
    const LogBounds bounds = hub.log(id).bounds();
    events += bounds.next - bounds.first;
    bytes += bounds.bytes;
    if (!with_partitions) continue;
    partitions.push_back(json::object{{"id", id},
                                      {"first", bounds.first},
                                      {"next", bounds.next},
                                      {"bytes", bounds.bytes},
                                      {"indexed", if_on(index.next)},
                                      {"damaged", if_on(index.damaged)},
                                      {"compacted", bounds.compacted}});
  }
  object["id"] = static_cast<std::uint64_t>(record.id);
  object["created"] = FormatTime(record.created);
  object["events"] = events;
  object["bytes"] = bytes;
  if (with_partitions) object["partitions"] = std::move(partitions);
  return object;
}

Callback<Hubs::Result> ReplyWithHub(ControlCall& call) {
  return call.ReplyWith<std::shared_ptr<Hub>>([](const std::shared_ptr<Hub>& hub) { return HubToJson(*hub, true); });
}

absl::Status CreateHub(ControlCall& call) {
  call.arguments.String("name");
  BRAID_ASSIGN_OR_RETURN(HubSettings settings, HubSettingsFromJson(call.arguments));
  call.services.hubs.Create(std::move(settings), ReplyWithHub(call));
  return absl::OkStatus();
}

absl::Status UpdateHub(ControlCall& call) {
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  auto change = [arguments = call.arguments.object()](HubSettings settings) {
    return HubSettingsFromJson(JsonFields(arguments), std::move(settings));
  };
  call.services.hubs.Update(hub->name(), std::move(change), ReplyWithHub(call));
  return absl::OkStatus();
}

absl::Status ShowHub(ControlCall& call) {
  const bool detail = call.arguments.Boolean("detail", false);
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  json::object shown = HubToJson(*hub, true);
  if (!detail) return call.Reply(std::move(shown));
  BRAID_RETURN_IF_ERROR(call.caller.principal->Require(Right::kListen, hub->name()));  // It names keys.
  AddHeatToHub(call.services, *hub, shown);
  hub->shards()->Report(
      [shown = std::move(shown), done = std::move(call.done)](const std::vector<ShardInfo>& shards) mutable {
        shown["shards"] = ShardsToJson(shards);
        done(std::move(shown));
      });
  return absl::OkStatus();
}

absl::Status ListHubs(ControlCall& call) {
  ListPage page(call.arguments);
  BRAID_RETURN_IF_ERROR(call.arguments.status());
  json::array hubs;
  for (const auto& hub : call.services.hubs.List()) {
    if (call.caller.principal->Require(Right::kAny, hub->name()).ok() &&
        page.Takes(absl::AsciiStrToLower(hub->name()))) {
      hubs.push_back(HubToJson(*hub, false));
    }
  }
  return call.Reply({{"hubs", std::move(hubs)}, {"next", page.next()}});
}

absl::Status DeleteHub(ControlCall& call) {
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  const auto forget_groups = [&groups = call.services.groups](const std::shared_ptr<Hub>& deleted) {
    groups.ForgetHub(deleted->id());
    return json::object();
  };
  call.services.hubs.Delete(hub->name(), call.ReplyWith<std::shared_ptr<Hub>>(forget_groups));
  return absl::OkStatus();
}

absl::Status SeekHub(ControlCall& call) {
  const Timestamp time = FromMicroseconds(call.arguments.Integer<std::int64_t>("time_us"));
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  BRAID_ASSIGN_OR_RETURN(const std::vector<PartitionId> partitions, call.ChosenPartitions(*hub));
  const auto to_json = [partitions](const std::vector<Sequence>& sequences) {
    json::object reply;
    json::array& found = reply["partitions"].emplace_array();
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      found.push_back(json::object{{"partition", partitions[i]}, {"sequence", sequences[i]}});
    }
    return reply;
  };
  hub->Seek(partitions, time, call.ReplyWith<std::vector<Sequence>>(to_json));
  return absl::OkStatus();
}

absl::Status OpenProducer(ControlCall& call) {
  BRAID_ASSIGN_OR_RETURN(const auto hub, call.FindHub());
  BRAID_RETURN_IF_ERROR(hub->CheckNotFeed());
  call.services.catalog.NewProducerId(call.ReplyWith<std::int64_t>([hub](std::int64_t id) {
    return json::object{
        {"producer_id", id}, {"round_robin_start", hub->NextRoundRobinStart()}, {"hub", HubToJson(*hub, false)}};
  }));
  return absl::OkStatus();
}

std::vector<std::string_view> SettingsAnd(std::string_view argument) {
  return {argument,        "partition_count", "partitioner",     "retention_ms",  "retention_bytes", "durability",
          "description",   "key_paths",       "table",           "sort_key_path", "sort_key_type",   "index",
          "key_bytes_max", "throughput",      "shard_bytes_max", "feed",          "fanout_max"};
}

}  // namespace

std::vector<CallDefinition> HubCalls() {
  return {
      {"hub.create", Right::kManage, SettingsAnd("name"), CreateHub},
      {"hub.update", Right::kManage, SettingsAnd("hub"), UpdateHub},
      {"hub.show", Right::kAny, {"hub", "detail"}, ShowHub},
      {"hub.list", Right::kKey, {"limit", "after"}, ListHubs},
      {"hub.delete", Right::kManage, {"hub"}, DeleteHub},
      {"hub.seek", Right::kListen, {"hub", "time_us", "partition"}, SeekHub},
      {"producer.open", Right::kSend, {"hub"}, OpenProducer},
  };
}

}  // namespace braid
