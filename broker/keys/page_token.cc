#include "broker/keys/page_token.h"

#include <absl/strings/escaping.h>

#include "protocol/crc32c.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::uint8_t kTokenVersion = 1;

std::uint32_t HubMark(const KeyedHub& hub) {
  return Crc32c(fmt::format("{} {}", static_cast<std::uint64_t>(hub.id), Microseconds(hub.created)));
}

std::uint64_t QuestionMark(const KeyQuery& query) {
  std::string question;
  AppendQuestion(question, query);
  return StoreHash(question);
}

}  // namespace

std::string MakeToken(const KeyedHub& hub, const KeyQuery& query, std::string_view position) {
  std::string body;
  AppendBigEndian(body, Crc32c(hub.name));
  AppendBigEndian(body, HubMark(hub));
  AppendBigEndian(body, QuestionMark(query));
  body += position;
  std::string token;
  AppendBigEndian(token, kTokenVersion);  // Also keeps the text from starting with a dash, like an option.
  AppendBigEndian(token, Crc32c(body));
  return absl::WebSafeBase64Escape(token + body);
}

absl::StatusOr<std::string> PositionOfToken(const KeyedHub& hub, const KeyQuery& query) {
  if (query.token.empty()) return std::string();
  std::string token;
  if (!absl::WebSafeBase64Unescape(query.token, &token)) token.clear();
  ByteReader reader(token);
  const auto version = reader.Read<std::uint8_t>();
  const auto checksum = reader.Read<std::uint32_t>();
  if (!reader.ok() || version != kTokenVersion || checksum != Crc32c(reader.rest())) {
    return Error(ErrorCode::kBadToken, "{} is not a continuation token, or not all of one", Quote(query.token));
  }
  if (reader.Read<std::uint32_t>() != Crc32c(hub.name)) {
    return Error(ErrorCode::kBadToken, "the continuation token is from another hub than '{}'", hub.name);
  }
  if (reader.Read<std::uint32_t>() != HubMark(hub)) {
    return Error(ErrorCode::kBadToken,
                 "the continuation token is stale: it is from an earlier hub named '{}', or one on another broker; "
                 "start the query again",
                 hub.name);
  }
  if (reader.Read<std::uint64_t>() != QuestionMark(query)) {
    return Error(ErrorCode::kBadToken,
                 "the continuation token is from another query: the key, the range and the order must stay the same");
  }
  return std::string(reader.rest());
}

}  // namespace braid
