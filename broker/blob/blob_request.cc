#include "broker/blob/blob_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include "protocol/error.h"
#include "protocol/percent.h"
#include "protocol/text.h"

namespace braid {
namespace {

using TextPair = std::pair<absl::string_view, absl::string_view>;

TextPair SplitOnce(absl::string_view text, char separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

absl::StatusOr<std::string> DecodeUrlPart(absl::string_view text, bool plus_is_space) {
  if (auto decoded = PercentDecode(FromAbsl(text), plus_is_space)) return *std::move(decoded);
  return Error(ErrorCode::kInvalidArgument, "{} has a '%' without two hex digits", Quote(FromAbsl(text)));
}

// Listings give an ETag without quotes and headers give it with them, and clients send back either.
std::vector<std::string> EtagsInHeader(const HttpRequest& request, std::string_view name) {
  const std::string header = request.Header(name).value_or("");
  std::vector<std::string> etags;
  for (const absl::string_view etag : absl::StrSplit(header, ',', absl::SkipWhitespace())) {
    etags.emplace_back(absl::StripSuffix(absl::StripPrefix(absl::StripAsciiWhitespace(etag), "\""), "\""));
  }
  return etags;
}

}  // namespace

absl::StatusOr<std::optional<Timestamp>> DateInHeader(const HttpRequest& request, std::string_view name) {
  constexpr std::int64_t kSecondsMax = 253'402'300'799;  // The end of 9999.
  const std::optional<std::string> text = request.Header(name);
  if (!text) return std::nullopt;
  absl::Time time;
  if (!absl::ParseTime(kHttpDateFormat, *text, &time, nullptr)) {
    return Error(ErrorCode::kInvalidArgument, "{}: {} is not an HTTP date", name, Quote(*text));
  }
  return Timestamp(std::chrono::seconds(std::clamp<std::int64_t>(absl::ToUnixSeconds(time), 0, kSecondsMax)));
}

absl::StatusOr<BlobRequest> BlobRequest::Parse(const HttpRequest& request) {
  BlobRequest parsed;
  const std::string authorization = request.Header("Authorization").value_or("");
  if (const auto [scheme, credentials] = SplitOnce(authorization, ' '); scheme == "SharedKey") {
    const auto [account, signature] = SplitOnce(credentials, ':');
    parsed.account = std::string(account);
    parsed.signature = std::string(signature);
  }

  // An SDK that takes the host's name for the account's leaves the account out of the path.
  const absl::string_view path = absl::StripPrefix(ToAbsl(request.Path()), "/");
  const auto [first, rest] = SplitOnce(path, '/');
  const auto [container, blob] =
      SplitOnce(parsed.account.empty() || absl::EqualsIgnoreCase(first, parsed.account) ? rest : path, '/');
  BRAID_ASSIGN_OR_RETURN(parsed.container, DecodeUrlPart(container, false));
  BRAID_ASSIGN_OR_RETURN(parsed.blob, DecodeUrlPart(blob, false));

  for (const absl::string_view part : absl::StrSplit(ToAbsl(request.Query()), '&', absl::SkipEmpty())) {
    const auto [name, value] = SplitOnce(part, '=');
    BRAID_ASSIGN_OR_RETURN(const std::string decoded, DecodeUrlPart(value, true));
    const auto [place, added] = parsed.parameters.emplace(absl::AsciiStrToLower(name), decoded);
    if (!added) place->second += ',' + decoded;
  }
  for (const HttpHeader& header : request.headers) {
    if (!absl::StartsWithIgnoreCase(header.name, ToAbsl(kBlobMetadataHeader))) continue;
    parsed.metadata.push_back({header.name.substr(kBlobMetadataHeader.size()), header.value});
  }
  parsed.conditions.match = EtagsInHeader(request, "If-Match");
  parsed.conditions.none_match = EtagsInHeader(request, "If-None-Match");
  BRAID_ASSIGN_OR_RETURN(parsed.conditions.unmodified_since, DateInHeader(request, "If-Unmodified-Since"));
  BRAID_ASSIGN_OR_RETURN(parsed.conditions.modified_since, DateInHeader(request, "If-Modified-Since"));
  return parsed;
}

std::string BlobRequest::Parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

}  // namespace braid
