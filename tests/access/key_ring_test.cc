#include "broker/auth/key_ring.h"

#include <set>
#include <thread>

#include "protocol/credentials/sas_token.h"
#include "protocol/units.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

AccessKey SenderKey(std::string name, std::string primary, std::string secondary) {
  return {std::move(name), {.send = true}, "", std::move(primary), std::move(secondary)};
}

}  // namespace

TEST_CASE("a principal has its rights for just as long as its secret is in the ring") {
  rc::prop("", [](const std::vector<std::uint8_t>& steps) {
    KeyRing ring;
    ring.Put(SenderKey("other", "s", ""));
    std::vector<std::shared_ptr<const Principal>> holders;  // Of the secrets "0", "1" and so on.
    std::set<std::size_t> live;
    for (const std::uint8_t step : steps) {
      const bool keeps_one = step % 3 == 0 && !live.empty();
      const std::size_t next = holders.size();
      live = keeps_one ? std::set{next - 1} : std::set<std::size_t>();
      if (step % 3 == 2) {
        ring.Remove("KEY");
      } else {
        ring.Put(SenderKey("key", std::to_string(next), keeps_one ? std::to_string(next - 1) : ""));
        holders.push_back(*ring.Authenticate({"Key", std::to_string(next)}));
        live.insert(next);
      }
      for (std::size_t i = 0; i < holders.size(); ++i) {
        RC_ASSERT(holders[i]->Require(Right::kSend, "hub").ok() == live.contains(i));
        RC_ASSERT(ring.Authenticate({"key", std::to_string(i)}).ok() == live.contains(i));
      }
    }
  });
}

TEST_CASE("an empty secret is never a key's") {
  KeyRing ring;
  ring.Put(SenderKey("key", "secret", ""));
  for (const char* name : {"key", "stranger"}) {
    CheckError(ring.Authenticate({name, ""}).status(), ErrorCode::kUnauthorized, "not those of any access key");
    CheckError(ring.Authenticate({.token = MakeSasToken("sb://a/", name, "", Now() + std::chrono::hours(1))}).status(),
               ErrorCode::kUnauthorized, "not those of any access key");
  }
}

TEST_CASE("a secret that is kept works throughout a rotation") {
  KeyRing ring;
  ring.Put(SenderKey("key", "kept", ""));
  const auto holder = Unwrap(ring.Authenticate({"key", "kept"}));
  const std::jthread rotating([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) ring.Put(SenderKey("key", std::to_string(i), "kept"));
  });
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    if (!ring.Authenticate({"key", "kept"}).ok() || !holder->Require(Right::kSend, "").ok()) ++refused;
  }
  CHECK(refused == 0);
}

}  // namespace braid::testing
