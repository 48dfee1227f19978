#include "broker/http/http_routes.h"

#include <absl/strings/match.h>

#include <array>

#include "broker/config/loopback.h"
#include "protocol/address.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::uint16_t kSchemeDefaultPort = 80;

struct HttpRoute {
  std::string_view method;
  std::string_view path;
  HttpReply (*answer)(const HttpRequest&, const HttpContext&);
};

HttpReply AnswerHealth(const HttpRequest& /*request*/, const HttpContext& context) {
  const absl::Status health = context.health();
  if (health.ok()) return JsonReply(HttpStatus::kOk, {{"status", "ok"}});
  return JsonReply(HttpStatus::kUnavailable,
                   {{"status", NameOf(CodeOf(health))}, {"message", Printable(MessageOf(health))}});
}

constexpr auto kHttpRoutes = std::to_array<HttpRoute>({{"GET", "/health", AnswerHealth}});

// A page can reach loopback by pointing its own name there, but the browser then sends that name as Host. A request
// with no Host did not come from a browser.
std::optional<HttpReply> RefuseForeignHost(const HttpRequest& request, const HttpContext& context) {
  const std::optional<std::string> host = request.Header("Host");
  if (!host) return std::nullopt;
  const absl::StatusOr<Address> address = ParseAddress(*host, kSchemeDefaultPort);
  if (!address.ok()) return ErrorReply(HttpStatus::kBadRequest, "Host: " + MessageOf(address.status()));
  if (!context.loopback_only || IsLoopback(address->host) ||
      absl::EqualsIgnoreCase(address->host, context.advertised_host)) {
    return std::nullopt;
  }
  return ErrorReply(HttpStatus::kForbidden,
                    fmt::format("Host {} is not this broker; use localhost, or set http.advertise", Quote(*host)));
}

std::optional<HttpReply> RefuseForeignOrigin(const HttpRequest& request) {
  const std::optional<std::string> origin = request.Header("Origin");
  if (!origin) return std::nullopt;
  const std::optional<std::string> host = request.Header("Host");
  if (host &&
      (absl::EqualsIgnoreCase(*origin, "http://" + *host) || absl::EqualsIgnoreCase(*origin, "https://" + *host))) {
    return std::nullopt;
  }
  return ErrorReply(HttpStatus::kForbidden,
                    fmt::format("pages from Origin {} may not use this broker", Quote(*origin)));
}

}  // namespace

HttpReply AnswerHttp(const HttpRequest& request, const HttpContext& context) {
  if (std::optional<HttpReply> refusal = RefuseForeignHost(request, context)) return *std::move(refusal);
  if (std::optional<HttpReply> refusal = RefuseForeignOrigin(request)) return *std::move(refusal);

  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  std::vector<std::string_view> allowed;
  for (const HttpRoute& route : kHttpRoutes) {
    if (route.path != request.Path()) continue;
    if (route.method == method) return route.answer(request, context);
    allowed.push_back(route.method);
    if (route.method == "GET") allowed.emplace_back("HEAD");
  }
  if (allowed.empty()) {
    return ErrorReply(HttpStatus::kNotFound, fmt::format("there is nothing at {}; try /health", Quote(request.Path())));
  }
  const std::string methods = fmt::to_string(fmt::join(allowed, ", "));
  HttpReply reply = ErrorReply(HttpStatus::kMethodNotAllowed,
                               fmt::format("{} takes {}, not {}", request.Path(), methods, Quote(request.method)));
  reply.headers.push_back({"Allow", methods});
  return reply;
}

}  // namespace braid
