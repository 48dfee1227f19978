#include "cli/connection.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "cli/shell/output.h"
#include "protocol/address.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

std::string ClientName() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), ::getpid());
}

}  // namespace

ConnectionOptions ConnectionOptionsFrom(Arguments& arguments) {
  ConnectionOptions options{
      .tls = arguments.Has("--tls"), .ca_file = arguments.Text("--tls-ca"), .client_name = ClientName()};
  const char* variable = std::getenv("BRAID_BROKER");
  if (variable != nullptr && *variable != '\0') options.broker = variable;
  options.broker = arguments.Text("--broker", options.broker);
  if (const auto address = ParseAddress(options.broker, kNativePort); !address.ok()) {
    arguments.Fail(arguments.Has("--broker") ? "--broker" : "BRAID_BROKER", MessageOf(address.status()));
  }
  if (arguments.Has("--tls-ca") && options.ca_file.empty()) arguments.Fail("--tls-ca", "the file's name is empty");
  return options;
}

ConnectionOptions LastingConnectionOptionsFrom(Arguments& arguments) {
  ConnectionOptions options = ConnectionOptionsFrom(arguments);
  options.on_connection_change = [](const absl::Status& status) {
    Say(status.ok() ? "connected to the broker again" : fmt::format("{}; trying again", MessageOf(status)));
  };
  return options;
}

absl::StatusOr<Position> ParsePosition(std::string_view text) {
  if (text == "earliest") return Position::Earliest();
  if (text == "latest") return Position::Latest();
  if (Sequence sequence = 0; absl::SimpleAtoi(std::string(text), &sequence) && sequence >= 0) {
    return Position::AtSequence(sequence);
  }
  if (const absl::StatusOr<Timestamp> time = ParseTime(text); time.ok()) return Position::AtTime(*time);
  constexpr std::array<std::string_view, 2> kWords{"earliest", "latest"};
  return Error(ErrorCode::kInvalidArgument,
               "{} is not earliest, latest, a sequence number, or a time with its zone such as 2026-01-31T09:30:00Z{}",
               Quote(text), DidYouMean(text, kWords));
}

std::optional<PartitionId> PartitionFrom(Arguments& arguments) {
  const auto partition = arguments.Integer("--partition", 0, static_cast<std::int64_t>(kPartitionsCeiling) - 1);
  return partition ? std::optional(static_cast<PartitionId>(*partition)) : std::nullopt;
}

absl::Status WithAdvice(const absl::Status& status, std::string_view hub) {
  const std::string message = MessageOf(status);
  const auto advised = [&](const std::string& advice) {
    return MakeError(DetailsOf(status), fmt::format("{} ({})", message, advice));
  };
  if (CodeOf(status) == ErrorCode::kUnknownHub && CheckHubName(hub).ok()) {
    return advised(fmt::format("create it with: braid hub create {}", ShellWord(hub)));
  }
  if (CodeOf(status) == ErrorCode::kUnavailable) {
    return advised("'braid serve' starts a broker, and --broker or BRAID_BROKER names another");
  }
  return status;
}

}  // namespace braid::cli
