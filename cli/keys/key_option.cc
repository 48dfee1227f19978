#include "cli/keys/key_option.h"

#include <algorithm>

#include "protocol/hub_settings.h"
#include "protocol/key_path.h"
#include "protocol/text.h"

namespace braid::cli {

Option KeyOption() {
  return {.name = "--key",
          .value = "K",
          .help = "The key. For a composite one, give its joined text, or repeat the option for each part",
          .required = true,
          .repeated = true};
}

std::vector<std::string> KeyPartsFrom(Arguments& arguments) {
  const std::vector<std::string>& parts = arguments.All("--key");
  if (std::ranges::count(parts, "") > 0) arguments.Fail("--key", "the key is empty");
  return parts;
}

absl::StatusOr<std::string> KeyOfParts(const std::vector<std::string>& parts, const HubSettings& hub) {
  if (parts.size() == 1) return parts.front();
  if (!hub.keys.key_paths.empty() && parts.size() != hub.keys.key_paths.size()) {
    return UsageError(fmt::format("--key is given {} times, but hub {} is {}", parts.size(), Quote(hub.name),
                                  DescribeKeySchema(hub.keys)));
  }
  std::string key;
  for (const std::string& part : parts) {
    if (!key.empty()) key += ':';
    AppendKeyPart(key, part);
  }
  return key;
}

}  // namespace braid::cli
