#include "broker/http/api/event_handlers.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "protocol/copy_bytes.h"
#include "protocol/error.h"

namespace braid {

std::vector<ApiHandler> EventHandlers() {
  return {{"events.send", AnswerSend, Right::kSend},
          {"events.read", AnswerRead},
          {"events.tail", AnswerTail},
          {"events.query", AnswerQuery},
          {"rows.delete", AnswerRowDelete},
          {"group.read", AnswerMemberRead},
          {"feed.home", AnswerHome}};
}

std::optional<std::string_view> TextParameter(const ApiCall& call, std::string_view name) {
  const json::value* value = call.parameters.if_contains(name);
  return value == nullptr ? std::nullopt : std::optional<std::string_view>(value->as_string());
}

absl::StatusOr<std::optional<std::string>> KeyParameter(const ApiCall& call) {
  const std::optional<std::string_view> text = TextParameter(call, "key");
  const std::optional<std::string_view> encoded = TextParameter(call, "key_base64");
  if (!encoded) return std::optional<std::string>(text);
  if (text) return Error(ErrorCode::kInvalidArgument, "give the parameter 'key' or 'key_base64', not both");
  // A '+' that was not percent-encoded has become a space, which the decoder would pass over.
  std::string digits(*encoded);
  std::ranges::replace(digits, ' ', '+');
  std::string key;
  if (absl::Base64Unescape(digits, &key) || absl::WebSafeBase64Unescape(digits, &key))
    return std::optional(std::move(key));
  return Error(ErrorCode::kInvalidArgument, "parameter 'key_base64' is not base64");
}

OutgoingBytes ObjectWithList(std::string_view name, std::string_view elements, const json::object& more) {
  const std::string head = fmt::format(R"({{"{}":[)", name);
  const std::string tail = (more.empty() ? "]" : "],") + json::serialize(more).substr(1);
  const Buffer text = Buffer::Allocate(head.size() + elements.size() + tail.size());
  CopyBytes(tail, CopyBytes(elements, CopyBytes(head, text.data())));
  OutgoingBytes object;
  object.Append(text);
  return object;
}

void ReplyWithJson(HttpExchange& exchange, OutgoingBytes object, MemoryBudget::Lease memory) {
  object.Append("\n");
  memory.Resize(object.size());
  exchange.Reply(TypedReply(HttpStatus::kOk, "application/json", std::move(object)), std::move(memory));
}

}  // namespace braid
