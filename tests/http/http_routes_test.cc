#include "broker/http/http_routes.h"

#include "tests/support/testing.h"

namespace braid {
namespace {

HttpContext Healthy() { return {.health = absl::OkStatus}; }

int StatusOfGet(std::vector<HttpHeader> headers, const HttpContext& context = Healthy()) {
  return static_cast<int>(
      AnswerHttp({.method = "GET", .target = "/health", .headers = std::move(headers)}, context).status);
}

TEST_CASE("/health is 200, or 503 with the reason") {
  const HttpRequest request{.method = GENERATE("GET", "HEAD"), .target = GENERATE("/health", "/health?from=monitor")};
  const HttpReply good = AnswerHttp(request, Healthy());
  CHECK(good.status == HttpStatus::kOk);
  CHECK(good.body == "{\"status\":\"ok\"}\n");

  const HttpReply bad = AnswerHttp(request, {.health = [] { return Error(ErrorCode::kDiskFull, "no room"); }});
  CHECK(bad.status == HttpStatus::kUnavailable);
  CHECK(bad.body == "{\"status\":\"disk_full\",\"message\":\"no room\"}\n");
}

TEST_CASE("another method is 405 and lists those allowed") {
  const HttpReply reply = AnswerHttp({.method = "POST", .target = "/health"}, Healthy());
  CHECK(reply.status == HttpStatus::kMethodNotAllowed);
  CHECK(reply.headers.back().name == "Allow");
  CHECK(reply.headers.back().value == "GET, HEAD");
}

TEST_CASE("a loopback listener answers only to its own names") {
  for (const char* host : {"localhost", "LOCALHOST:5300", "127.0.0.1:5300", "127.9.9.9", "[::1]:5300"}) {
    CAPTURE(host);
    CHECK(StatusOfGet({{"host", host}}) == 200);
  }
  for (const char* host : {"site.example", "localhost.site.example:5300", "127.0.0.1.site.example", "0.0.0.0:5300"}) {
    CAPTURE(host);
    CHECK(StatusOfGet({{"Host", host}}) == 403);
    CHECK(StatusOfGet({{"Host", host}}, {.health = absl::OkStatus, .loopback_only = false}) == 200);
  }
  CHECK(StatusOfGet({{"Host", "Braid.example:80"}}, {.health = absl::OkStatus, .advertised_host = "braid.example"}) ==
        200);
  CHECK(StatusOfGet({{"Host", "localhost"}, {"Host", "site.example"}}) == 400);
  CHECK(StatusOfGet({{"Host", ""}}) == 400);
}

TEST_CASE("only the broker's own pages may call it, on any listener") {
  const HttpContext context{.health = absl::OkStatus, .loopback_only = GENERATE(true, false)};
  CHECK(StatusOfGet({{"Host", "localhost:5300"}, {"Origin", "http://localhost:5300"}}, context) == 200);
  for (const char* origin : {"http://site.example", "http://localhost:8080", "http://localhost:53000", "null", ""}) {
    CAPTURE(origin);
    CHECK(StatusOfGet({{"Host", "localhost:5300"}, {"Origin", origin}}, context) == 403);
    CHECK(StatusOfGet({{"Origin", origin}}, context) == 403);
  }
}

TEST_CASE("any other path is 404, in valid JSON") {
  CHECK(rc::check([](const std::string& path) {
    const HttpReply reply = AnswerHttp({.method = "GET", .target = "/x" + path}, Healthy());
    RC_ASSERT(reply.status == HttpStatus::kNotFound);
    RC_ASSERT(ParseJsonObject(reply.body).ok());
  }));
}

}  // namespace
}  // namespace braid
