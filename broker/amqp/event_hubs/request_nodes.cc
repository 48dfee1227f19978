#include "broker/amqp/event_hubs/request_nodes.h"

#include "broker/amqp/event_hubs/link_address.h"
#include "broker/amqp/faults.h"
#include "broker/message/writer.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid::amqp {
namespace {

constexpr std::string_view kHubEntity = "com.microsoft:eventhub";
constexpr std::string_view kPartitionEntity = "com.microsoft:partition";
constexpr std::int32_t kReadStatus = 200;
constexpr std::int32_t kTokenTakenStatus = 202;

std::int32_t StatusCodeOf(const absl::Status& error) {
  switch (CodeOf(error)) {
    case ErrorCode::kUnauthorized:
    case ErrorCode::kForbidden:
      return 401;
    case ErrorCode::kUnknownHub:
      return 404;
    case ErrorCode::kUnsupported:
      return 501;
    default:
      return IsRetriable(error) ? 503 : 400;
  }
}

// `body` is one encoded value.
std::string EncodeAnswer(const Message& request, std::int32_t success, const absl::StatusOr<std::string>& body) {
  std::string reply;
  Writer writer(reply);
  const auto [id, user, to, subject, reply_to, correlation] = request.properties.Fields<6>();
  writer.Describe(Descriptor::kProperties)
      .PutList(std::nullopt, std::nullopt, std::nullopt, std::nullopt, std::nullopt,
               Encoded{(id.is_null() ? correlation : id).encoded()});
  writer.Describe(Descriptor::kApplicationProperties);
  constexpr std::string_view kCode = "status-code";
  constexpr std::string_view kDescription = "status-description";
  if (body.ok()) {
    writer.PutMap(kCode, success, kDescription, std::string_view("OK"));
  } else {
    const Fault fault = FaultOf(body.status());
    const std::string description = Printable(fault.description);
    // The Python SDK reads only the second spelling.
    writer.PutMap(kCode, StatusCodeOf(body.status()), kDescription, description, std::string_view("statusDescription"),
                  description, std::string_view("error-condition"), Symbol{fault.condition});
  }
  writer.Describe(Descriptor::kValue).Put(Encoded{body.ok() && !body->empty() ? *body : Value().encoded()});
  return reply;
}

std::string_view FieldOfRequest(const Message& request, std::string_view name) {
  return request.application_properties.Find(name).Bytes().value_or("");
}

std::string DescribeHub(const Hub& hub) {
  using std::string_view_literals::operator""sv;
  std::vector<std::string> ids(hub.partition_count());
  for (std::size_t id = 0; id < ids.size(); ++id) ids[id] = std::to_string(id);
  std::string array;
  Writer(array).PutArray(Format::kString32, ids);
  std::string map;
  Writer(map).PutMap("name"sv, hub.name(), "type"sv, kHubEntity, "created_at"sv, hub.record().created,
                     "partition_count"sv, static_cast<std::int32_t>(ids.size()), "partition_ids"sv, Encoded{array},
                     "georeplication_factor"sv, std::int32_t{1});
  return map;
}

std::string DescribePartition(const Hub& hub, PartitionId partition) {
  using std::string_view_literals::operator""sv;
  const LogBounds bounds = hub.log(partition).bounds();
  const Sequence last = bounds.next - 1;
  std::string map;
  Writer(map).PutMap("name"sv, hub.name(), "type"sv, kPartitionEntity, "partition"sv, std::to_string(partition),
                     "begin_sequence_number"sv, std::min(bounds.first, last), "last_enqueued_sequence_number"sv, last,
                     "last_enqueued_offset"sv, std::to_string(last), "last_enqueued_time_utc"sv, bounds.last_enqueued,
                     "is_partition_empty"sv, bounds.first == bounds.next);
  return map;
}

absl::StatusOr<std::string> ReadEntity(const Services& services, TokenSet& tokens, const Message& request) {
  const std::string_view operation = FieldOfRequest(request, "operation");
  const std::string_view type = FieldOfRequest(request, "type");
  if (operation != "READ" || (type != kHubEntity && type != kPartitionEntity)) {
    return Error(ErrorCode::kUnsupported, "$management can READ {} and {}, not {} {}", kHubEntity, kPartitionEntity,
                 Quote(operation), Quote(type));
  }
  const std::string_view name = FieldOfRequest(request, "name");
  const std::string path = fmt::format("{}/$management", name);
  auto principal = tokens.Authorize(Right::kAny, path);
  if (const std::string_view own = FieldOfRequest(request, "security_token"); !principal.ok() && !own.empty()) {
    // It is kept, because .NET gives no other for $management, and a connection that has none is soon closed.
    BRAID_RETURN_IF_ERROR(tokens.Put("$management", own));
    principal = tokens.Authorize(Right::kAny, path);
  }
  BRAID_RETURN_IF_ERROR(principal.status());
  BRAID_ASSIGN_OR_RETURN(const std::shared_ptr<Hub> hub, services.HubFor(**principal, Right::kAny, name));
  if (type == kHubEntity) return DescribeHub(*hub);
  const Value given = request.application_properties.Find("partition");
  BRAID_ASSIGN_OR_RETURN(const PartitionId partition, ParsePartitionId(given.Signed() ? std::to_string(*given.Signed())
                                                                                      : given.Bytes().value_or("")));
  BRAID_RETURN_IF_ERROR(hub->CheckPartition(partition));
  return DescribePartition(*hub, partition);
}

absl::StatusOr<std::string> TakeToken(TokenSet& tokens, const Message& request) {
  if (const std::string_view operation = FieldOfRequest(request, "operation"); operation != "put-token") {
    return Error(ErrorCode::kUnsupported, "$cbs takes put-token, not {}", Quote(operation));
  }
  std::string_view body = request.body;
  BRAID_RETURN_IF_ERROR(
      tokens.Put(FieldOfRequest(request, "name"), Value::Take(body).value_or(Value()).Bytes().value_or("")));
  return "";
}

}  // namespace

std::string AnswerCbs(TokenSet& tokens, const Message& request) {
  return EncodeAnswer(request, kTokenTakenStatus, TakeToken(tokens, request));
}

std::string AnswerManagement(const Services& services, TokenSet& tokens, const Message& request) {
  return EncodeAnswer(request, kReadStatus, ReadEntity(services, tokens, request));
}

}  // namespace braid::amqp
