#include "broker/config/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <type_traits>

#include "broker/config/loopback.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr std::string_view kAuto = "auto";
constexpr auto kLogLevelNames = std::to_array<std::string_view>({"debug", "info", "warning", "error", "off"});
constexpr auto kTrueWords = std::to_array<std::string_view>({"true", "yes", "on", "1"});
constexpr auto kFalseWords = std::to_array<std::string_view>({"false", "no", "off", "0"});

// How one kind of value is read and written.
template <typename T>
struct ValueKind {
  std::string_view name;
  std::function<absl::StatusOr<T>(std::string_view)> parse;
  std::function<std::string(const T&)> format;
};

template <typename T>
ValueKind<T> Ranged(const ValueKind<T>& kind, T min, T max) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<T> {
    BRAID_ASSIGN_OR_RETURN(const T value, kind.parse(text));
    if (value >= min && value <= max) return value;
    return Error(ErrorCode::kInvalidArgument, "{} is out of range: use {} to {}", Quote(text), kind.format(min),
                 kind.format(max));
  };
  return {kind.name, parse, kind.format};
}

ValueKind<std::uint64_t> SizeKind(std::uint64_t min, std::uint64_t max) {
  return Ranged<std::uint64_t>({"SIZE", ParseSize, FormatSize}, min, max);
}

ValueKind<std::uint64_t> CountKind(std::uint64_t min, std::uint64_t max) {
  return Ranged<std::uint64_t>({"N", ParseCount, [](std::uint64_t count) { return std::to_string(count); }}, min, max);
}

ValueKind<Duration> DurationKind(Duration min, Duration max) {
  return Ranged<Duration>({"DURATION", ParseDuration, FormatDuration}, min, max);
}

// `kind`, or a word that stands for `meaning`.
template <typename T>
ValueKind<T> OrWord(const ValueKind<T>& kind, std::string_view word, const std::type_identity_t<T>& meaning) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<T> {
    if (absl::AsciiStrToLower(std::string(text)) == word) return meaning;
    absl::StatusOr<T> value = kind.parse(text);
    if (value.ok()) return value;
    return Error(ErrorCode::kInvalidArgument, "{}, or {}", MessageOf(value.status()), word);
  };
  return {kind.name, parse, [=](const T& value) { return value == meaning ? std::string(word) : kind.format(value); }};
}

template <typename T>
ValueKind<std::optional<T>> OrAuto(const ValueKind<T>& kind) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<std::optional<T>> {
    BRAID_ASSIGN_OR_RETURN(T value, kind.parse(text));
    return std::optional<T>(std::move(value));
  };
  const auto format = [=](const std::optional<T>& value) { return value ? kind.format(*value) : std::string(); };
  return OrWord<std::optional<T>>({kind.name, parse, format}, kAuto, std::nullopt);
}

ValueKind<std::uint64_t> FollowingSizeKind(std::uint64_t min, std::uint64_t max) {
  return OrWord(SizeKind(min, max), kAuto, kFollowsOtherLimits);
}

absl::StatusOr<std::string> ParsePath(std::string_view text) {
  if (text.empty() || Printable(text) != text) {
    return Error(ErrorCode::kInvalidArgument, "{} is not a path", Quote(text));
  }
  if (text == "~" || text.starts_with("~/")) {
    return Error(ErrorCode::kInvalidArgument, "only a shell expands the ~ in {}; write the path in full", Quote(text));
  }
  return std::string(text);
}

ValueKind<std::string> PathKind(std::string_view name) {
  return {name, ParsePath, [](const std::string& path) { return path; }};
}

// An IPv6 address needs no brackets here.
absl::StatusOr<std::string> ParseHost(std::string_view text) {
  const bool bare_ipv6 = std::ranges::count(text, ':') > 1 && !text.starts_with('[');
  const absl::StatusOr<Address> address = ParseAddress(bare_ipv6 ? fmt::format("[{}]", text) : std::string(text), 0);
  if (address.ok() && address->port == 0 && !ParseCount(text).ok()) return address->host;
  if (text.find(';') != std::string_view::npos) return address.status();  // Which does not repeat a secret.
  return Error(ErrorCode::kInvalidArgument,
               "{} is not a name or an address with no port; each listener has its own port", Quote(text));
}

absl::Status CheckDialable(const std::string& host) {
  if (!IsEveryInterface(host)) return absl::OkStatus();
  return Error(ErrorCode::kInvalidArgument, "clients cannot connect to {}; use a name or address of this machine",
               Quote(host));
}

ValueKind<std::string> HostKind() { return {"HOST", ParseHost, std::identity()}; }

ValueKind<std::string> AdvertisedHostKind() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::string> {
    BRAID_ASSIGN_OR_RETURN(std::string host, ParseHost(text));
    BRAID_RETURN_IF_ERROR(CheckDialable(host));
    return host;
  };
  return OrWord<std::string>({"HOST", parse, std::identity()}, kAuto, "");
}

// A port alone leaves the host empty, for the setting `host` to fill.
ValueKind<Address> BindKind(std::uint16_t usual_port) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<Address> {
    if (absl::EqualsIgnoreCase(ToAbsl(text), ToAbsl(kAuto))) return Address{"", usual_port};
    if (!ParseCount(text).ok()) return ParseAddress(text, usual_port);
    BRAID_ASSIGN_OR_RETURN(const std::uint64_t port, CountKind(0, UINT16_MAX).parse(text));
    return Address{"", static_cast<std::uint16_t>(port)};
  };
  const auto format = [](const Address& bind) {
    return bind.host.empty() ? std::to_string(bind.port) : FormatAddress(bind);
  };
  return {"[HOST:]PORT", parse, format};
}

ValueKind<std::optional<Address>> AdvertiseKind(std::uint16_t usual_port) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<Address> {
    if (ParseCount(text).ok()) return Error(ErrorCode::kInvalidArgument, "{0} lacks a host; write 127.0.0.1:{0}", text);
    BRAID_ASSIGN_OR_RETURN(const Address address, ParseAddress(text, usual_port));
    BRAID_RETURN_IF_ERROR(CheckDialable(address.host));
    return ParseAddress(text, 0);  // Without a port, the one that is bound.
  };
  return OrAuto<Address>({"HOST:PORT", parse, FormatAddress});
}

ValueKind<bool> SwitchKind() {
  return {"", ParseSwitch, [](bool on) { return std::string(on ? "true" : "false"); }};
}

// For what is on by default, so that a flag can turn it off.
ValueKind<bool> TruthKind() {
  ValueKind<bool> kind = SwitchKind();
  kind.name = "BOOL";
  return kind;
}

absl::StatusOr<std::uint64_t> ParsePercent(std::string_view text) {
  if (text.ends_with('%')) {
    if (auto percent = ParseCount(text.substr(0, text.size() - 1)); percent.ok()) return percent;
  }
  return Error(ErrorCode::kInvalidArgument, "{} is not a whole percentage, such as 10%", Quote(text));
}

ValueKind<std::uint64_t> PercentKind() {
  return Ranged<std::uint64_t>({"N%", ParsePercent, [](std::uint64_t percent) { return fmt::format("{}%", percent); }},
                               1, 100);
}

absl::StatusOr<LogLevel> ParseLogLevel(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(std::string(text));
  if (word == "warn") return LogLevel::kWarning;
  const auto* found = std::ranges::find(kLogLevelNames, word);
  if (found != kLogLevelNames.end()) return static_cast<LogLevel>(found - kLogLevelNames.begin());
  return Error(ErrorCode::kInvalidArgument, "{} is not a log level ({}){}", Quote(text),
               fmt::join(kLogLevelNames, ", "), DidYouMean(text, kLogLevelNames));
}

ValueKind<LogLevel> LogLevelKind() {
  return {"LEVEL", ParseLogLevel,
          [](LogLevel level) { return std::string(kLogLevelNames.at(static_cast<std::size_t>(level))); }};
}

// `field` takes a Config, const or not, and returns a reference into it.
template <typename Field, typename T>
Setting Row(std::string_view key, Field field, const ValueKind<T>& kind, std::string_view help) {
  const auto set = [=](Config& config, std::string_view text) -> absl::Status {
    BRAID_ASSIGN_OR_RETURN(field(config), kind.parse(text));
    return absl::OkStatus();
  };
  return {key, kind.name, help, set, [=](const Config& config) { return kind.format(field(config)); }};
}

#define BRAID_FIELD(member) ([](auto& config) -> auto& { return config.member; })

std::vector<Setting> MakeSettings() {
  const std::uint16_t http_port = NodeConfig().http.bind.port;
  const std::uint16_t blob_port = NodeConfig().blob.bind.port;
  const ValueKind<std::string> file = OrWord(PathKind("FILE"), "none", "");
  return {
      Row("data", BRAID_FIELD(node.data), PathKind("DIR"), "Where hubs and events are kept"),
      Row("threads", BRAID_FIELD(node.threads), OrWord(CountKind(0, 1024), kAuto, 0), "Threads for connections"),
      Row("log_level", BRAID_FIELD(log_level), LogLevelKind(), "debug, info, warning, error or off"),
      Row("log_json", BRAID_FIELD(log_json), SwitchKind(), "Log one JSON object a line, in place of text"),
      Row("insecure", BRAID_FIELD(node.insecure), SwitchKind(), "Listen beyond loopback with no access keys"),
      Row("host", BRAID_FIELD(host), HostKind(), "The address that every listener binds"),
      Row("advertise", BRAID_FIELD(advertise), AdvertisedHostKind(), "The name that every listener tells clients"),
      Row("tls.certificate", BRAID_FIELD(tls_certificate), file, "A PEM chain, for every listener to speak only TLS"),
      Row("tls.key", BRAID_FIELD(tls_key), file, "The certificate's PEM key"),
      Row("native.bind", BRAID_FIELD(node.native.bind), BindKind(kNativePort), "Where the SDKs and commands connect"),
      Row("native.advertise", BRAID_FIELD(node.native.advertise), AdvertiseKind(kNativePort),
          "The native address that clients are told"),
      Row("native.tls_certificate", BRAID_FIELD(node.native.tls_certificate), file, "In place of tls.certificate"),
      Row("native.tls_key", BRAID_FIELD(node.native.tls_key), file, "In place of tls.key"),
      Row("http.bind", BRAID_FIELD(node.http.bind), BindKind(http_port),
          "Where the API, the console and the metrics are served"),
      Row("http.advertise", BRAID_FIELD(node.http.advertise), AdvertiseKind(http_port),
          "The HTTP address that clients are told"),
      Row("http.tls_certificate", BRAID_FIELD(node.http.tls_certificate), file, "In place of tls.certificate"),
      Row("http.tls_key", BRAID_FIELD(node.http.tls_key), file, "In place of tls.key"),
      Row("amqp.bind", BRAID_FIELD(node.amqp.bind), BindKind(kAmqpPort),
          "Where Event Hubs clients connect; 5671 with TLS"),
      Row("amqp.advertise", BRAID_FIELD(node.amqp.advertise), AdvertiseKind(kAmqpPort),
          "The address in connection strings"),
      Row("amqp.tls_certificate", BRAID_FIELD(node.amqp.tls_certificate), file, "In place of tls.certificate"),
      Row("amqp.tls_key", BRAID_FIELD(node.amqp.tls_key), file, "In place of tls.key"),
      Row("amqp.idle_timeout", BRAID_FIELD(node.amqp_idle_timeout),
          DurationKind(std::chrono::milliseconds(200), std::chrono::days(1)),
          "Close a connection that is silent this long"),
      Row("kafka.bind", BRAID_FIELD(node.kafka.bind), BindKind(kKafkaPort),
          "Where Kafka clients connect; 9093 with TLS"),
      Row("kafka.advertise", BRAID_FIELD(node.kafka.advertise), AdvertiseKind(kKafkaPort),
          "The address that Kafka clients are told"),
      Row("kafka.tls_certificate", BRAID_FIELD(node.kafka.tls_certificate), file, "In place of tls.certificate"),
      Row("kafka.tls_key", BRAID_FIELD(node.kafka.tls_key), file, "In place of tls.key"),
      Row("kafka.auto_create", BRAID_FIELD(node.kafka_auto_create), SwitchKind(), "Make a topic on its first use"),
      Row("kafka.join_delay", BRAID_FIELD(node.kafka_join_delay), DurationKind(Duration(0), std::chrono::minutes(5)),
          "How long a new group waits for more members"),
      Row("blob.bind", BRAID_FIELD(node.blob.bind), BindKind(blob_port), "Where Blob checkpoint stores connect"),
      Row("blob.advertise", BRAID_FIELD(node.blob.advertise), AdvertiseKind(blob_port),
          "The address in storage connection strings"),
      Row("blob.tls_certificate", BRAID_FIELD(node.blob.tls_certificate), file, "In place of tls.certificate"),
      Row("blob.tls_key", BRAID_FIELD(node.blob.tls_key), file, "In place of tls.key"),
      Row("groups.auto_create", BRAID_FIELD(node.groups_auto_create), TruthKind(),
          "Make a consumer group on its first use"),
      Row("storage.segment_bytes", BRAID_FIELD(node.segment_bytes), SizeKind(64 * kKiB, kGiB),
          "The size of a partition's files"),
      Row("storage.journal_bytes", BRAID_FIELD(node.journal_bytes), SizeKind(128 * kKiB, kGiB),
          "The size of the journal"),
      Row("storage.disk_reserve", BRAID_FIELD(node.disk_reserve), OrAuto(SizeKind(0, 1'000'000'000'000'000)),
          "Refuse writes below this much free disk"),
      Row("keys.memory", BRAID_FIELD(node.key_memory), SizeKind(16 * kMiB, 1024 * kGiB),
          "Memory for key indexes and tables"),
      Row("keys.lag_bytes_max", BRAID_FIELD(node.key_lag_bytes_max), SizeKind(64 * kKiB, 1024 * kGiB),
          "Slow producers when indexing trails by this much"),
      Row("heat.track", BRAID_FIELD(node.heat.track), TruthKind(), "Track rates, find hot keys and copy hot reads"),
      Row("heat.half_life", BRAID_FIELD(node.heat.half_life),
          DurationKind(std::chrono::milliseconds(100), std::chrono::hours(1)), "How long heat takes to halve"),
      Row("heat.hot_share", BRAID_FIELD(node.heat.hot_percent), PercentKind(), "A hot key's part of its hub's traffic"),
      Row("heat.hot_writes", BRAID_FIELD(node.heat.hot_writes), CountKind(1, 1'000'000'000),
          "A hot key's writes a second"),
      Row("heat.hot_reads", BRAID_FIELD(node.heat.hot_reads), CountKind(1, 1'000'000'000),
          "A hot key's queries a second"),
      Row("heat.copies", BRAID_FIELD(node.heat.copies), OrAuto(CountKind(0, 1024)), "Copies of a hot read's replies"),
      Row("heat.copy_memory", BRAID_FIELD(node.heat.copy_memory), SizeKind(64 * kKiB, 1024 * kGiB),
          "Memory for all copies"),
      Row("monitor.warn_after", BRAID_FIELD(node.warn_after),
          DurationKind(std::chrono::milliseconds(100), std::chrono::days(7)),
          "Warn of a group or index stuck this long"),
      Row("limits.event_bytes_max", BRAID_FIELD(node.limits.event_bytes_max), SizeKind(1, 100 * kMiB),
          "An event's body and properties"),
      Row("limits.key_length_max", BRAID_FIELD(node.limits.key_length_max), SizeKind(1, 64 * kKiB), "A partition key"),
      Row("limits.batch_bytes_max", BRAID_FIELD(node.limits.batch_bytes_max),
          FollowingSizeKind(kKiB, kFrameBytesCeiling - kMiB), "A batch, as sent and once inflated"),
      Row("limits.frame_bytes_max", BRAID_FIELD(node.limits.frame_bytes_max),
          FollowingSizeKind(16 * kKiB, kFrameBytesCeiling), "One request"),
      Row("limits.partitions_max", BRAID_FIELD(node.limits.partitions_max), CountKind(1, kPartitionsCeiling),
          "Partitions in one hub"),
      Row("limits.connections_max", BRAID_FIELD(node.connections_max), CountKind(1, 1'000'000), "Open connections"),
      Row("limits.hubs_max", BRAID_FIELD(node.hubs_max), CountKind(1, 1'000'000), "Hubs"),
      Row("limits.request_memory", BRAID_FIELD(node.request_memory), FollowingSizeKind(16 * kKiB, 64 * kGiB),
          "Requests received and not yet answered"),
      Row("limits.reply_memory", BRAID_FIELD(node.reply_memory), FollowingSizeKind(16 * kKiB, 64 * kGiB),
          "Events read and not yet sent"),
      Row("limits.stall_timeout", BRAID_FIELD(node.stall_timeout),
          DurationKind(std::chrono::milliseconds(100), std::chrono::hours(1)), "How long a connection may stall"),
  };
}

#undef BRAID_FIELD

}  // namespace

absl::StatusOr<bool> ParseSwitch(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(std::string(text));
  if (std::ranges::count(kTrueWords, word) != 0) return true;
  if (std::ranges::count(kFalseWords, word) != 0) return false;
  return Error(ErrorCode::kInvalidArgument, "{} is neither true nor false", Quote(text));
}

std::string Setting::Variable() const {
  return "BRAID_" + absl::AsciiStrToUpper(absl::StrReplaceAll(std::string(key), {{".", "_"}}));
}

std::string Setting::Flag() const { return "--" + absl::StrReplaceAll(std::string(key), {{".", "-"}, {"_", "-"}}); }

const std::vector<Setting>& Settings() {
  static const std::vector<Setting> settings = MakeSettings();
  return settings;
}

const Setting* FindSetting(std::string_view key) {
  const auto found = std::ranges::find(Settings(), key, &Setting::key);
  return found == Settings().end() ? nullptr : &*found;
}

Config UnsetConfig() {
  Config config;
  for (const NamedListener& listener : kListeners) (config.node.*listener.member).bind.host.clear();
  config.node.limits.batch_bytes_max = kFollowsOtherLimits;
  config.node.limits.frame_bytes_max = kFollowsOtherLimits;
  config.node.request_memory = kFollowsOtherLimits;
  config.node.reply_memory = kFollowsOtherLimits;
  return config;
}

absl::StatusOr<std::uint64_t> ParseCount(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    return Error(ErrorCode::kInvalidArgument, "{} is not a whole number; write digits only", Quote(text));
  }
  return error == std::errc() ? count : UINT64_MAX;  // Which is past every range.
}

}  // namespace braid
