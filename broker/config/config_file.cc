#include "broker/config/config_file.h"

#include <algorithm>

#include "broker/config/access_key_list.h"
#include "broker/config/hub_list.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

std::string_view LastPartOf(std::string_view key) { return key.substr(key.rfind('.') + 1); }

// The keys that may stand under `prefix`, which is empty or ends with a dot.
std::vector<std::string_view> KeysUnder(std::string_view prefix) {
  std::vector<std::string_view> keys;
  for (const Setting& setting : Settings()) {
    if (!setting.key.starts_with(prefix)) continue;
    const std::string_view rest = setting.key.substr(prefix.size());
    const std::string_view key = rest.substr(0, rest.find('.'));
    if (keys.empty() || keys.back() != key) keys.push_back(key);
  }
  if (prefix.empty()) keys.insert(keys.end(), {kHubsKey, kAccessKeysKey});
  return keys;
}

std::string HintForUnknownKey(std::string_view prefix, std::string_view key) {
  std::vector<std::string_view> whole_keys;
  for (const Setting& setting : Settings()) {
    if (LastPartOf(setting.key) == key) {
      return fmt::format("; did you mean {}? Check the indentation", Quote(setting.key));
    }
    whole_keys.push_back(setting.key);
  }
  const std::vector<std::string_view> keys = KeysUnder(prefix);
  const bool dotted = key.find('.') != std::string_view::npos;
  const std::string hint = DidYouMean(key, dotted ? whole_keys : keys);
  return hint.empty() ? fmt::format("; choose from {}", fmt::join(keys, ", ")) : hint;
}

// One that takes several values with commas between them also takes a list.
absl::StatusOr<std::string> TextOfSetting(const YamlDocument& document, const YamlNode& entry, const Setting& setting) {
  const bool listed = entry.kind == YamlNode::Kind::kList && setting.value.find(",...") != std::string_view::npos;
  std::vector<std::string_view> items;
  for (const YamlNode& item : listed ? std::span(entry.children) : std::span(&entry, 1)) {
    BRAID_RETURN_IF_ERROR(document.ExpectText(item, setting.key));
    items.push_back(item.text);
  }
  if (items.empty()) return document.FaultAt(entry, fmt::format("{} has no value", setting.key));
  return fmt::to_string(fmt::join(items, ","));
}

absl::Status CollectValues(const YamlDocument& document, const YamlNode& section, const std::string& prefix,
                           std::vector<SettingValue>& values) {
  if (section.kind == YamlNode::Kind::kEmpty) return absl::OkStatus();
  if (section.kind != YamlNode::Kind::kMap) {
    return document.FaultAt(section, fmt::format("expected lines of 'key: value', with a space after the colon, for {}",
                                                 fmt::join(KeysUnder(prefix), ", ")));
  }
  for (const YamlNode& entry : section.children) {
    const std::string key = prefix + entry.key;
    if (key == kHubsKey || key == kAccessKeysKey) continue;
    if (const Setting* setting = FindSetting(key)) {
      BRAID_ASSIGN_OR_RETURN(std::string text, TextOfSetting(document, entry, *setting));
      const auto earlier = std::ranges::find(values, setting, &SettingValue::setting);
      if (earlier != values.end()) return document.FaultAt(entry, "this is already set at " + earlier->origin);
      values.push_back({setting, std::move(text), fmt::format("{}: {}", document.Place(entry.line), key)});
    } else if (!KeysUnder(key + '.').empty()) {
      BRAID_RETURN_IF_ERROR(CollectValues(document, entry, key + '.', values));
    } else {
      return document.FaultAt(entry, fmt::format("unknown key {}{}", Quote(key), HintForUnknownKey(prefix, entry.key)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<SettingValue>> ValuesIn(const YamlDocument& document) {
  std::vector<SettingValue> values;
  BRAID_RETURN_IF_ERROR(CollectValues(document, document.root, "", values));
  return values;
}

}  // namespace braid
