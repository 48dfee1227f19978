#include "protocol/credentials/connection_string.h"
#include "protocol/credentials/sas_token.h"
#include "protocol/units.h"
#include "tests/support/testing.h"

namespace braid::testing {

TEST_CASE("a connection string is read however it was saved") {
  const ConnectionString clean{{"a.example", 5671}, true, {"Send", "abc+/="}, "orders"};
  const std::string text =
      GENERATE("Endpoint=sb://a.example:5671/;SharedAccessKeyName=Send;SharedAccessKey=abc+/=;EntityPath=orders",
               "\xEF\xBB\xBF\"entitypath=orders; endpoint = sb://a.example:5671; sharedaccesskey=abc+/=;;"
               "SHAREDACCESSKEYNAME=Send;TransportType=Amqp;UseDevelopmentEmulator=False;\"\r\n");
  CHECK(Unwrap(ParseConnectionString(text)) == clean);
}

TEST_CASE("a bad connection string is named, and not repeated") {
  const auto [text, problem] = GENERATE(table<std::string, std::string>({
      {"SharedAccessKeyName=a;SharedAccessKey=hunter2", "has no Endpoint"},
      {"Endpoint=sb://a/", "in a shell, put it in quotes"},
      {"Endpoint=sb://a/;SharedAccessKey=hunter2", "has no SharedAccessKeyName"},
      {"Endpoint=sb://a/,SharedAccessKeyName=a,SharedAccessKey=hunter2", "not an address"},
      {"Endpoint=sb://a/;hunter2", "no '='"},
      {"Endpoint=sb://a/;SharedAccessKey=hunter2;SharedAccessKey=b", "SharedAccessKey twice"},
      {"Endpoint=sb://a/;SharedAccessKey=hunter2;SharedAccessSignature=b", "both"},
      {"Endpoint=sb://a/;SharedAccessSignature=b;UseDevelopmentEmulator=hunter2", "neither true nor false"},
      {"Endpoint=sb://a/;SharedAccessSignature=hunter2\xff", "UTF-8"},
  }));
  CHECK_THAT(MessageOf(ParseConnectionString(text).status()), Catch::Contains(problem) && !Catch::Contains("hunter2"));
}

TEST_CASE("a connection string with a token is read as it was written") {
  rc::prop("", [](std::uint16_t port, bool tls, bool ipv6, const std::string& hub, const std::string& secret) {
    const ConnectionString parts{{ipv6 ? "::1" : "a", port}, tls, {.token = MakeSasToken(hub, "key", secret, Now())}};
    RC_ASSERT(*ParseConnectionString(FormatConnectionString(parts)) == parts);
  });
}

TEST_CASE("a token that is changed anywhere is refused, or means the same") {
  rc::prop("", [](const std::string& secret, char replacement) {
    const std::string text = MakeSasToken("sb://a.example/orders", "key", secret, Now());
    const SasToken token = *ParseSasToken(text);
    RC_ASSERT(token.IsSignedBy(secret) && !token.IsSignedBy(secret + "x") && token.path == "orders");
    std::string changed = text;
    changed[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()))] = replacement;
    if (const auto other = ParseSasToken(changed); other.ok() && other->IsSignedBy(secret)) {
      RC_ASSERT(other->path == token.path && other->expires == token.expires);
    }
  });
}

}  // namespace braid::testing
