#include "cli/advisor/candidate.h"

#include <absl/strings/str_replace.h>

#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid::cli {

absl::StatusOr<KeyCandidate> ParseKeyCandidate(std::string_view text) {
  if (!IsUtf8(text)) return Error(ErrorCode::kInvalidArgument, "{} is not UTF-8", Quote(text));
  KeyCandidate candidate;
  HubSettings hub{.name = "sample"};
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find("+/", start), text.size());
    hub.keys.key_paths.push_back(absl::StrReplaceAll(std::string(text.substr(start, end - start)), {{"~2", "+"}}));
    BRAID_ASSIGN_OR_RETURN(candidate.emplace_back(), ParseKeyPath(hub.keys.key_paths.back()));
    start = end + 1;
  }
  BRAID_RETURN_IF_ERROR(CheckHubSettings(hub, Limits()));
  return candidate;
}

std::string FormatKeyCandidate(const KeyCandidate& candidate) {
  std::string text;
  for (const KeyPath& path : candidate) {
    if (!text.empty()) text += '+';
    text += absl::StrReplaceAll(path.text, {{"+/", "~2/"}});
  }
  return text;
}

}  // namespace braid::cli
