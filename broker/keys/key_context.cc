#include "broker/keys/key_context.h"

namespace braid {

KeyContext::KeyContext(KeyOptions key_options, KeyDatabase::BoundsOf bounds_of)
    : options(std::move(key_options)),
      database(options, std::move(bounds_of)),
      readers("braid-query", options.threads),
      scanner("braid-scan", std::min(options.threads, 1U)) {}

void KeyContext::WarnOfLargeKey(const std::string& warning) {
  constexpr int kWarningsPerMinute = 20;
  const std::lock_guard lock(warnings_mutex_);
  if (std::chrono::abs(Now() - warnings_since_) >= std::chrono::minutes(1)) {
    warnings_since_ = Now();
    warnings_ = 0;
  }
  if (warnings_ > kWarningsPerMinute) return;
  options.warn(warnings_++ < kWarningsPerMinute
                   ? warning
                   : "more keys are near their limit; 'braid keys top HUB --by bytes' lists them");
}

}  // namespace braid
