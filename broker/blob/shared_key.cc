#include "broker/blob/shared_key.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <set>

#include "protocol/error.h"

namespace braid {
namespace {

std::string SignedStandardHeaders(const HttpRequest& request) {
  std::string text = request.method + '\n';
  for (const std::string_view name :
       {"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
        "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"}) {
    const std::string value = request.Header(name).value_or("");
    const bool left_out = (name == "Content-Length" && value == "0") || (name == "Date" && request.Header("x-ms-date"));
    text += left_out ? "\n" : value + '\n';
  }
  return text;
}

// The service's own order passes over hyphens, and puts '_' before digits. Older SDKs sort by bytes.
std::string SignedStorageHeaders(const HttpRequest& request, bool by_bytes) {
  std::multimap<std::string, std::string> lines;
  for (const HttpHeader& header : request.headers) {
    const std::string name = absl::AsciiStrToLower(header.name);
    if (!name.starts_with("x-ms-")) continue;
    lines.emplace(by_bytes ? name : absl::StrReplaceAll(name, {{"-", ""}, {"_", "!"}}),
                  fmt::format("{}:{}\n", name, header.value));
  }
  std::string text;
  for (const auto& [order, line] : lines) text += line;
  return text;
}

// JavaScript's SDK leaves out parameters that are empty.
std::string SignedResource(const HttpRequest& request, const BlobRequest& parsed, bool with_empty) {
  std::string text = fmt::format("/{}{}", parsed.account, request.Path());
  for (const auto& [name, value] : parsed.parameters) {
    if (with_empty || !value.empty()) text += fmt::format("\n{}:{}", name, value);
  }
  return text;
}

absl::StatusOr<std::shared_ptr<const Principal>> SignerOf(const Access& access, const HttpRequest& request,
                                                          const BlobRequest& parsed) {
  if (auto anyone = access.Authenticate({}); anyone.ok()) return anyone;
  if (parsed.account.empty()) {
    return Error(ErrorCode::kUnauthorized,
                 "this broker has access keys, and takes only SharedKey signatures; 'braid access show KEY --storage' "
                 "prints a connection string");
  }
  BRAID_ASSIGN_OR_RETURN(const auto date, DateInHeader(request, request.Header("x-ms-date") ? "x-ms-date" : "Date"));
  if (!date || std::chrono::abs(Now() - *date) > kSignedDateSkewMax) {
    return Error(ErrorCode::kUnauthorized, "x-ms-date must be within {} of the broker's time, which is {}",
                 FormatDuration(kSignedDateSkewMax), FormatTime(Now()));
  }
  std::set<std::string> texts;
  for (const bool by_bytes : {false, true}) {
    const std::string headers = SignedStandardHeaders(request) + SignedStorageHeaders(request, by_bytes);
    for (const bool with_empty : {false, true}) texts.insert(headers + SignedResource(request, parsed, with_empty));
  }
  // It is the same HMAC as a token's, so the request is checked as a token for the whole node.
  absl::StatusOr<std::shared_ptr<const Principal>> signer;
  for (const std::string& text : texts) {
    signer = access.AuthenticateForHub({.key_name = parsed.account,
                                        .expires = *date + kSignedDateSkewMax,
                                        .signed_text = text,
                                        .signature = parsed.signature});
    if (signer.ok()) break;
  }
  return signer;
}

}  // namespace

absl::StatusOr<BlobTarget> AuthenticateSharedKey(const Access& access, const HttpRequest& request,
                                                 const BlobRequest& parsed) {
  BlobTarget target{.container = parsed.container, .name = parsed.blob};
  BRAID_ASSIGN_OR_RETURN(target.principal, SignerOf(access, request, parsed));
  if (const Access::Result key = access.Find(parsed.account); key.ok()) target.scope = key->hub;
  return target;
}

}  // namespace braid
