#include "broker/http/http_message.h"

#include <absl/strings/match.h>

namespace braid {

std::optional<std::string> HttpRequest::Header(std::string_view name) const {
  std::optional<std::string> joined;
  for (const HttpHeader& header : headers) {
    if (!absl::EqualsIgnoreCase(header.name, {name.data(), name.size()})) continue;
    if (joined) {
      joined->append(", ").append(header.value);
    } else {
      joined = header.value;
    }
  }
  return joined;
}

std::string_view HttpRequest::Path() const { return std::string_view(target).substr(0, target.find('?')); }

HttpReply JsonReply(HttpStatus status, const json::object& body) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"},
                      {"Cache-Control", "no-store"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = json::serialize(body) + '\n'};
}

HttpReply ErrorReply(HttpStatus status, std::string_view message) { return JsonReply(status, {{"message", message}}); }

}  // namespace braid
