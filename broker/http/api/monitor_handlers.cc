#include "broker/http/api/api_call.h"
#include "broker/monitor/monitor.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

absl::Status AnswerHealth(const ApiCall& call) {
  absl::Status health = call.services.monitor.Health();
  health.Update(call.busy);
  call.exchange->Reply(health.ok() ? JsonReply(HttpStatus::kOk, {{"status", "ok"}})
                                   : JsonReply(HttpStatus::kUnavailable, {{"status", NameOf(CodeOf(health))},
                                                                          {"message", Printable(MessageOf(health))}}));
  return absl::OkStatus();
}

}  // namespace

std::vector<ApiHandler> MonitorHandlers() { return {{"health", AnswerHealth}}; }

}  // namespace braid
