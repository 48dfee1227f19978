#include "broker/cluster/etcd/etcd_client.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {
namespace {

constexpr Duration kLoginTimeMax = std::chrono::seconds(5);

std::string ToBase64(std::string_view bytes) { return absl::Base64Escape(ToAbsl(bytes)); }

// From gRPC's code. Only a retriable error leaves open whether the request took effect.
absl::Status EtcdRefusal(const json::object& reply, long http_status) {
  constexpr int kInvalid = 3;
  constexpr int kNotFound = 5;
  constexpr int kDenied = 7;
  constexpr int kUnauthenticated = 16;
  const std::string message = Printable(JsonFields(reply).String("message", ""));
  switch (EtcdNumber(reply, "code")) {
    case kInvalid:
      // etcd says so of a token from before its users changed, and a new one will do.
      if (message.find("revision of auth store is old") != std::string::npos) break;
      if (message.find("user name is empty") != std::string::npos)
        return Error(ErrorCode::kInvalidArgument, "it has users, so set cluster.etcd.user and cluster.etcd.password");
      return Error(ErrorCode::kInvalidArgument, "{}", message);
    case kNotFound:
      return Error(ErrorCode::kNotFound, "{}", message);
    case kDenied:
      return Error(ErrorCode::kForbidden, "{}", message);
    case kUnauthenticated:
      break;
    default:
      return Error(ErrorCode::kUnavailable, "{}",
                   message.empty() ? fmt::format("HTTP status {}", http_status) : message);
  }
  return Error(ErrorCode::kUnauthorized, "{}", message);
}

}  // namespace

std::int64_t EtcdNumber(const json::object& object, std::string_view name) {
  const json::value* value = object.if_contains(name);
  if (value != nullptr && value->is_int64()) return value->get_int64();
  std::int64_t number = 0;
  return value != nullptr && value->is_string() && absl::SimpleAtoi(value->get_string().c_str(), &number) ? number : 0;
}

const json::object& EtcdObject(const json::object& object, std::string_view name) {
  static const json::object kEmpty;
  const json::value* value = object.if_contains(name);
  return value != nullptr && value->is_object() ? value->get_object() : kEmpty;
}

const json::array& EtcdList(const json::object& object, std::string_view name) {
  static const json::array kEmpty;
  const json::value* value = object.if_contains(name);
  const bool good =
      value != nullptr && value->is_array() && std::ranges::all_of(value->get_array(), &json::value::is_object);
  return good ? value->get_array() : kEmpty;
}

std::string EtcdBytes(const json::object& object, std::string_view name) {
  std::string bytes;
  const json::value* value = object.if_contains(name);
  if (value != nullptr && value->is_string()) absl::Base64Unescape(ToAbsl(value->get_string()), &bytes);
  return bytes;
}

bool EtcdFlag(const json::object& object, std::string_view name) { return JsonFields(object).Boolean(name, false); }

std::string KeyAfterPrefix(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (!prefix.empty()) ++prefix.back();
  return prefix;
}

EtcdClient::EtcdClient(EtcdOptions options)
    : options_(std::move(options)),
      prefix_(options_.prefix + '/'),
      endpoints_(absl::StrSplit(options_.endpoints, ',')),
      web_({.section = "cluster.etcd", .tls = options_.tls, .direct = true}) {}

absl::Status EtcdClient::Failure(std::size_t endpoint, const absl::Status& cause) {
  const std::string context = "etcd at " + endpoints_[endpoint];
  if (std::size_t failed = endpoint; IsRetriable(cause)) {
    endpoint_.compare_exchange_strong(failed, (endpoint + 1) % endpoints_.size());
  }
  if (CodeOf(cause) != ErrorCode::kUnauthorized || options_.user.empty()) return WithContext(cause, context);
  const std::lock_guard lock(token_mutex_);
  token_.clear();
  return Error(ErrorCode::kUnavailable, "{}: {}", context, MessageOf(cause));
}

absl::StatusOr<json::object> EtcdClient::Exchange(std::size_t endpoint, WebRequest request, const json::object& body) {
  const std::string text = json::serialize(body);
  request.body = {text};
  const absl::StatusOr<WebReply> reply = web_.Send(request);
  if (!reply.ok()) return Failure(endpoint, reply.status());
  json::error_code malformed;
  json::value parsed = json::parse(reply->body, malformed);
  if (!parsed.is_object()) {
    return Failure(endpoint, Error(ErrorCode::kUnavailable, "HTTP status {}: {}", reply->status, Quote(reply->body)));
  }
  json::object& object = parsed.get_object();
  if (object.contains("error") || reply->status != 200) return Failure(endpoint, EtcdRefusal(object, reply->status));
  return std::move(object);
}

absl::StatusOr<WebRequest> EtcdClient::Begin(std::size_t endpoint, std::string_view path) {
  // Without a leader, a member would keep a watch open and never tell it anything.
  WebRequest request{"POST", fmt::format("{}/v3/{}", endpoints_[endpoint], path), {"Grpc-Metadata-hasleader: true"}};
  if (options_.user.empty()) return request;
  std::unique_lock lock(token_mutex_);
  if (token_.empty()) {
    lock.unlock();
    BRAID_ASSIGN_OR_RETURN(
        const json::object reply,
        Exchange(endpoint,
                 {.method = "POST", .url = endpoints_[endpoint] + "/v3/auth/authenticate", .time_max = kLoginTimeMax},
                 {{"name", options_.user}, {"password", options_.password}}));
    lock.lock();
    token_ = Printable(JsonFields(reply).String("token"));
  }
  request.headers.push_back("Authorization: " + token_);
  return request;
}

absl::StatusOr<json::object> EtcdClient::Call(std::string_view path, const json::object& request, Duration time_max,
                                              bool* sent) {
  const std::size_t endpoint = endpoint_;
  BRAID_ASSIGN_OR_RETURN(WebRequest begun, Begin(endpoint, path));
  begun.time_max = time_max;
  begun.sent = sent;
  return Exchange(endpoint, std::move(begun), request);
}

absl::StatusOr<json::object> EtcdClient::Get(std::string_view key, Duration time_max) {
  BRAID_ASSIGN_OR_RETURN(const json::object reply, Call("kv/range", Key(key), time_max));
  const json::array& found = EtcdList(reply, "kvs");
  return found.empty() ? json::object() : found.front().get_object();
}

absl::Status EtcdClient::Watch(Revision from, std::function<Duration()> silence_max,
                               const std::function<bool(const json::object&)>& take) {
  const std::size_t endpoint = endpoint_;
  BRAID_ASSIGN_OR_RETURN(WebRequest request, Begin(endpoint, "watch"));
  json::object range = KeyRange("", "");
  range["start_revision"] = from;
  const std::string text = json::serialize(json::object{{"create_request", std::move(range)}});
  std::string line;
  request.body = {text};
  request.silence_max = std::move(silence_max);
  request.stream = [&](std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
      json::error_code malformed;
      const json::value message = json::parse(line.append(bytes.substr(0, end)), malformed);
      line.clear();
      if (!message.is_object() || !message.get_object().contains("result")) return false;
      if (!take(EtcdObject(message.get_object(), "result"))) return false;
    }
    line += bytes;
    return true;
  };
  return web_.Send(request).status();
}

json::object EtcdClient::Key(std::string_view key) const { return {{"key", ToBase64(prefix_ + std::string(key))}}; }

json::object EtcdClient::KeyRange(std::string_view from, std::string_view to) const {
  json::object range = Key(from);
  range["range_end"] = ToBase64(to.empty() ? KeyAfterPrefix(prefix_) : prefix_ + std::string(to));
  return range;
}

json::object EtcdClient::Put(std::string_view key, std::string_view value, std::int64_t lease) const {
  json::object put = Key(key);
  put["value"] = ToBase64(value);
  if (lease != 0) put["lease"] = std::to_string(lease);
  json::object operation;
  operation["request_put"] = std::move(put);
  return operation;
}

json::object EtcdClient::Erase(std::string_view from, std::string_view to) const {
  json::object operation;
  operation["request_delete_range"] = KeyRange(from, to);
  return operation;
}

json::object EtcdClient::HasVersion(std::string_view key, std::int64_t version) const {
  json::object comparison = Key(key);
  comparison.insert({{"target", "VERSION"}, {"version", std::to_string(version)}});
  return comparison;
}

json::object EtcdClient::HasValue(std::string_view key, std::string_view value) const {
  json::object comparison = Key(key);
  comparison.insert({{"target", "VALUE"}, {"value", ToBase64(value)}});
  return comparison;
}

std::string EtcdClient::KeyOf(const json::object& entry) const {
  std::string key = EtcdBytes(entry, "key");
  return key.erase(0, prefix_.size());
}

}  // namespace braid
