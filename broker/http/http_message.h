// Requests and replies as the routes see them, with no HTTP library in sight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/json.h"
#include "protocol/units.h"

namespace braid {

inline constexpr std::size_t kHttpHeaderBytesMax = 32 * kKiB;  // The request line and all headers.
inline constexpr std::size_t kHttpBodyBytesMax = 64 * kKiB;

enum class HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kContentTooLarge = 413,
  kHeadersTooLarge = 431,
  kUnavailable = 503,
};

struct HttpHeader {
  std::string name;
  std::string value;
};

struct HttpRequest {
  std::string method;
  std::string target;  // The path and the query.
  std::vector<HttpHeader> headers;
  std::string body;

  // Names match in any case. A header that is repeated has its values joined with ", ".
  std::optional<std::string> Header(std::string_view name) const;
  std::string_view Path() const;
};

struct HttpReply {
  HttpStatus status = HttpStatus::kOk;
  std::vector<HttpHeader> headers;
  std::string body;
};

HttpReply JsonReply(HttpStatus status, const json::object& body);
// {"message": ...}
HttpReply ErrorReply(HttpStatus status, std::string_view message);

}  // namespace braid
