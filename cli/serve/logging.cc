#include "cli/serve/logging.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cstdlib>

#include "braid/error.h"
#include "protocol/text.h"

namespace braid::cli {
namespace {

// In place of spdlog's %v. Escaping here covers every message, whether or not its author quoted what it names.
class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  explicit EscapedMessage(bool as_json) : as_json_(as_json) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/, spdlog::memory_buf_t& line) override {
    std::string text = Printable({message.payload.data(), message.payload.size()});
    if (as_json_) text = json::serialize(json::string_view(text));
    line.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<EscapedMessage>(as_json_); }

 private:
  const bool as_json_;
};

}  // namespace

void StartLogging(const Config& config) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                               spdlog::level::off};
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('v', config.log_json)
      .set_pattern(config.log_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                   : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v");
  spdlog::set_default_logger(spdlog::stderr_color_mt("braid"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(kLevels.at(static_cast<std::size_t>(config.log_level)));
}

absl::Status FinishLogging(const Config& config, absl::Status ending) {
  if (ending.ok() || !config.log_json) return ending;
  spdlog::set_level(spdlog::level::err);  // Even with the log off, a failure says why.
  spdlog::error("{}", MessageOf(ending));
  std::exit(1);
}

}  // namespace braid::cli
