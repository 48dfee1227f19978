// Showing and changing the configs of topics, and showing the broker's.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>
#include <utility>

#include "broker/kafka/apis.h"
#include "broker/kafka/topic_config.h"
#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid::kafka {
namespace {

constexpr std::int8_t kTopicResource = 2;
constexpr std::int8_t kBrokerResource = 4;
constexpr std::int8_t kSetOnTopic = 1;
constexpr std::int8_t kSetByDefault = 5;

enum class ConfigOperation : std::int8_t { kSet = 0, kDelete = 1, kAppend = 2, kSubtract = 3 };

struct ConfigEdit {
  std::string name;
  ConfigOperation operation = ConfigOperation::kSet;
  std::optional<std::string> value;
};

struct Resource {
  std::int8_t type = 0;
  std::string_view name;
  std::vector<std::string_view> wanted;  // None means all.
  std::vector<ConfigEdit> edits;
};

// Those that tools and frameworks look at.
std::vector<ConfigEntry> DescribeBroker(const Call& call) {
  const HubSettings usual;
  return {
      {"auto.create.topics.enable", ConfigType::kBoolean, call.context.options.auto_create ? "true" : "false"},
      {"default.replication.factor", ConfigType::kInt, "1"},
      {"delete.topic.enable", ConfigType::kBoolean, "true"},
      {"log.cleanup.policy", ConfigType::kList, "delete"},
      {"log.retention.bytes", ConfigType::kLong, "-1"},
      {"log.retention.ms", ConfigType::kLong, std::to_string(usual.retention.value_or(Duration(-1)).count())},
      {"message.max.bytes", ConfigType::kInt, std::to_string(call.services.hubs.limits().batch_bytes_max)},
      {"min.insync.replicas", ConfigType::kInt, "1"},
      {"node.id", ConfigType::kInt, std::to_string(call.context.self())},
      {"num.partitions", ConfigType::kInt, std::to_string(usual.partitions)},
  };
}

Fault FindConfigs(const Call& call, const Resource& resource, std::vector<ConfigEntry>& entries) {
  if (resource.type == kTopicResource) {
    if (const absl::Status valid = CheckHubName(resource.name); !valid.ok())
      return {Code::kInvalidTopic, MessageOf(valid)};
    const Topic topic = call.FindTopic(resource.name, Right::kAny);
    if (topic.hub) entries = DescribeTopic(topic.hub->record().settings, call.services.hubs.limits());
    return topic.fault;
  }
  if (resource.type != kBrokerResource ||
      (!resource.name.empty() && resource.name != std::to_string(call.context.self()))) {
    return {Code::kInvalidRequest, fmt::format("only topics and broker {} have configs", call.context.self())};
  }
  if (!resource.name.empty()) entries = DescribeBroker(call);  // No name asks for what was set on all brokers.
  return {};
}

void WriteConfigs(Call& call, const Resource& resource, bool with_synonyms) {
  std::vector<ConfigEntry> entries;
  const Fault fault = FindConfigs(call, resource, entries);
  std::erase_if(entries, [&](const ConfigEntry& entry) {
    return !resource.wanted.empty() && std::ranges::count(resource.wanted, entry.name) == 0;
  });
  Writer& out = call.out;
  out.Error(fault.code).String(fault.message).Int8(resource.type).String(resource.name).Count(entries.size());
  for (const ConfigEntry& entry : entries) {
    out.String(entry.name).String(entry.value).Bool(/*read only*/ resource.type == kBrokerResource);
    out.Int8(entry.is_default ? kSetByDefault : kSetOnTopic).Bool(/*sensitive*/ false);
    const bool own_synonym = with_synonyms && !entry.is_default;
    out.Count(own_synonym ? 1 : 0);
    if (own_synonym) out.String(entry.name).String(entry.value).Int8(kSetOnTopic);
    if (call.version >= 3) out.Int8(static_cast<std::int8_t>(entry.type)).String(std::nullopt);
  }
}

absl::Status ApplyEdit(const ConfigEdit& edit, const std::vector<ConfigEntry>& before, ConfigMap& configs) {
  if (edit.operation == ConfigOperation::kDelete) {
    configs.erase(edit.name);
    return absl::OkStatus();
  }
  if (edit.operation == ConfigOperation::kSet) {
    configs[edit.name] = edit.value.value_or("");
    return absl::OkStatus();
  }
  const auto old = std::ranges::find(before, edit.name, &ConfigEntry::name);
  if (old == before.end() || old->type != ConfigType::kList) {
    return Error(ErrorCode::kInvalidArgument, "config {} is not a list, so it can only be set or deleted",
                 Quote(edit.name));
  }
  std::vector<std::string> items = ItemsOf(old->value);
  const std::vector<std::string> given = ItemsOf(edit.value.value_or(""));
  if (edit.operation == ConfigOperation::kSubtract) {
    const std::set<std::string> unwanted(given.begin(), given.end());
    std::erase_if(items, [&](const std::string& item) { return unwanted.contains(item); });
  } else {
    std::set<std::string> present(items.begin(), items.end());
    for (const std::string& item : given) {
      if (present.insert(item).second) items.push_back(item);
    }
  }
  configs[edit.name] = absl::StrJoin(items, ",");
  return absl::OkStatus();
}

// Unless the edits are `incremental`, what they leave out goes back to its default.
absl::StatusOr<HubSettings> EditTopic(HubSettings hub, const std::vector<ConfigEdit>& edits, bool incremental) {
  const std::vector<ConfigEntry> before = DescribeTopic(hub, {});
  ConfigMap configs;
  for (const ConfigEntry& entry : before) {
    if (incremental && !entry.is_default) configs[std::string(entry.name)] = entry.value;
  }
  for (const ConfigEdit& edit : edits) BRAID_RETURN_IF_ERROR(ApplyEdit(edit, before, configs));
  return ConfigureTopic(std::move(hub), configs);
}

Fault ConfigFaultOf(const absl::Status& status) {
  return CodeOf(status) == ErrorCode::kInvalidArgument ? Fault{Code::kInvalidConfig, MessageOf(status)}
                                                       : FaultOf(status);
}

Fault CheckEdits(const std::vector<ConfigEdit>& edits) {
  std::set<std::string_view> names;
  for (const ConfigEdit& edit : edits) {
    const auto refuse = [&](std::string_view cause) {
      return Fault{Code::kInvalidRequest, fmt::format("config {} {}", Quote(edit.name), cause)};
    };
    if (!names.insert(edit.name).second) return refuse("is given twice");
    if (edit.operation < ConfigOperation::kSet || edit.operation > ConfigOperation::kSubtract) {
      return refuse("has an unknown operation");
    }
    if (!edit.value && edit.operation != ConfigOperation::kDelete) return refuse("needs a value");
  }
  return {};
}

void AlterResource(const Call& call, const Resource& resource, bool incremental, bool only_check,
                   Callback<Fault> done) {
  if (resource.type != kTopicResource) {
    done({Code::kInvalidRequest, "only a topic's configs can be changed; the broker's are in its configuration file"});
    return;
  }
  if (Fault fault = CheckEdits(resource.edits); !fault.ok()) {
    done(std::move(fault));
    return;
  }
  const Topic topic = call.FindTopic(resource.name, Right::kManage);
  auto change = [edits = resource.edits, incremental](HubSettings hub) {
    return EditTopic(std::move(hub), edits, incremental);
  };
  if (!topic.hub) {
    done(topic.fault);
  } else if (only_check) {
    done(ConfigFaultOf(change(topic.hub->record().settings).status()));
  } else {
    call.services.hubs.Update(
        topic.hub->name(), std::move(change),
        [done = std::move(done)](const Hubs::Result& hub) mutable { done(ConfigFaultOf(hub.status())); });
  }
}

absl::Status AnswerAlter(const CallPtr& call, bool incremental) {
  Reader& in = call->in;
  std::vector<Resource> resources(in.Count());
  for (Resource& resource : resources) {
    resource = {in.Int8(), in.String()};
    resource.edits.resize(in.Count());
    for (ConfigEdit& edit : resource.edits) {
      edit.name = in.String();
      if (incremental) edit.operation = static_cast<ConfigOperation>(in.Int8());
      edit.value = in.NullableString();
    }
  }
  const bool only_check = in.Bool();
  BRAID_RETURN_IF_ERROR(in.Finish());
  Gather<Fault> gather(resources.size(), [call, resources](const std::vector<Fault>& faults) {
    call->out.NoThrottle().Count(faults.size());
    for (std::size_t i = 0; i < faults.size(); ++i) {
      call->out.Error(faults[i].code).Message(faults[i]).Int8(resources[i].type).String(resources[i].name);
    }
    call->Reply();
  });
  std::map<std::pair<std::int8_t, std::string_view>, int> mentions;
  for (const Resource& resource : resources) ++mentions[{resource.type, resource.name}];
  for (const Resource& resource : resources) {
    if (mentions[{resource.type, resource.name}] > 1) {
      gather.Next()({Code::kInvalidRequest, "the request names this resource more than once"});
    } else {
      AlterResource(*call, resource, incremental, only_check, gather.Next());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AnswerDescribeConfigs(const CallPtr& call) {
  Reader& in = call->in;
  std::vector<Resource> resources(in.Count());
  for (Resource& resource : resources) {
    resource = {in.Int8(), in.String()};
    resource.wanted.resize(in.NullableCount().value_or(0));
    for (std::string_view& name : resource.wanted) name = in.String();
  }
  const bool with_synonyms = in.Bool();
  BRAID_RETURN_IF_ERROR(in.Finish());
  call->out.NoThrottle().Count(resources.size());
  for (const Resource& resource : resources) {
    if (!call->out.overflowed()) WriteConfigs(*call, resource, with_synonyms);
  }
  call->Reply();
  return absl::OkStatus();
}

absl::Status AnswerAlterConfigs(const CallPtr& call) { return AnswerAlter(call, false); }
absl::Status AnswerIncrementalAlterConfigs(const CallPtr& call) { return AnswerAlter(call, true); }

}  // namespace braid::kafka
