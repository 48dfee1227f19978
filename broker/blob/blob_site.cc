#include "broker/blob/blob_site.h"

#include <absl/strings/numbers.h>

#include "broker/blob/blob_reply.h"
#include "broker/blob/shared_key.h"
#include "protocol/error.h"
#include "protocol/percent.h"
#include "protocol/text.h"

namespace braid {
namespace {

absl::Status NotForCheckpoints(std::string_view what) {
  return Error(ErrorCode::kUnsupported,
               "{} is not supported: braid serves only the Blob calls of Event Hubs' checkpoint stores", what);
}

absl::Status BlobHasContent() { return NotForCheckpoints("a blob with content"); }

// To pass over one of these would be to do something other than what was asked.
absl::Status CheckBlobFeatures(const HttpRequest& request, const BlobRequest& parsed) {
  for (const char* name : {"snapshot", "versionid", "delimiter", "startfrom", "deletetype"}) {
    if (!parsed.Parameter(name).empty()) return NotForCheckpoints(fmt::format("the parameter '{}'", name));
  }
  for (const char* name :
       {"x-ms-lease-id", "x-ms-if-tags", "x-ms-tags", "x-ms-copy-source", "x-ms-blob-public-access"}) {
    if (request.Header(name)) return NotForCheckpoints(fmt::format("the header {}", name));
  }
  if (const std::string type = request.Header("x-ms-blob-type").value_or("BlockBlob"); type != "BlockBlob") {
    return NotForCheckpoints(fmt::format("a blob of type {}", Quote(type)));
  }
  return absl::OkStatus();
}

HttpReply ConditionNotMet(std::string_view message) {
  return BlobRefusal(HttpStatus::kPreconditionFailed, "ConditionNotMet", message);
}

// `must_be_new` is whether the call was to make something that is not there.
HttpReply RefuseBlobCall(const absl::Status& error, bool of_container, bool must_be_new = false) {
  const std::string subject = of_container ? "Container" : "Blob";
  const ErrorCode code = CodeOf(error);
  if (code == ErrorCode::kNotFound) return BlobRefusal(HttpStatus::kNotFound, subject + "NotFound", MessageOf(error));
  if (code != ErrorCode::kConflict) return BlobRefusal(error);
  return must_be_new ? BlobRefusal(HttpStatus::kConflict, subject + "AlreadyExists", MessageOf(error))
                     : ConditionNotMet(MessageOf(error));
}

HttpReply ReadBlob(const CheckpointBlobs& blobs, const HttpRequest& request, const BlobRequest& parsed,
                   const BlobTarget& target) {
  const CheckpointBlobs::Result blob = blobs.Find(target);
  if (!blob.ok()) return RefuseBlobCall(blob.status(), target.name.empty());
  if (!parsed.conditions.IsAsExpected(blob->get())) return ConditionNotMet("the blob has changed");
  if (!parsed.conditions.IsNews(blob->get())) {
    HttpReply reply = BlobVersionReply(HttpStatus::kNotModified, **blob);
    reply.headers.push_back({"x-ms-error-code", "ConditionNotMet"});
    return reply;
  }
  if (request.method == "GET" && (request.Header("Range") || request.Header("x-ms-range"))) {
    return BlobRefusal(HttpStatus::kRangeNotSatisfiable, "InvalidRange", "the blob is empty");
  }
  return BlobPropertiesReply(**blob, target.name.empty());
}

absl::StatusOr<HttpReply> ListBlobs(const CheckpointBlobs& blobs, const HttpRequest& request, const BlobRequest& parsed,
                                    BlobTarget target) {
  std::int32_t limit = INT32_MAX;
  if (const std::string text = parsed.Parameter("maxresults");
      !text.empty() && (!absl::SimpleAtoi(text, &limit) || limit < 1)) {
    return Error(ErrorCode::kInvalidArgument, "maxresults is {}, and must be a number from 1", Quote(text));
  }
  const std::optional<std::string> from = PercentDecode(parsed.Parameter("marker"), false);
  if (!from) return Error(ErrorCode::kInvalidArgument, "the marker is not one that a listing gave");
  target.name = parsed.Parameter("prefix");
  BRAID_ASSIGN_OR_RETURN(const BlobPage page, blobs.List(target, *from, limit));
  return BlobListReply(request, parsed, page);
}

HttpPlan PlanBlobWrite(CheckpointBlobs& blobs, BlobWrite::Kind kind, BlobRequest parsed, BlobTarget target) {
  const bool of_container = target.name.empty();
  const bool puts = kind == BlobWrite::Kind::kPut;
  BlobWrite write{kind, std::move(parsed.metadata), std::move(parsed.conditions)};
  if (puts && of_container) write.conditions = {.none_match = {"*"}};
  const bool must_be_new =
      puts && write.conditions.match.empty() && write.conditions.none_match == std::vector<std::string>{"*"};
  const HttpStatus success = puts                               ? HttpStatus::kCreated
                             : kind == BlobWrite::Kind::kDelete ? HttpStatus::kAccepted
                                                                : HttpStatus::kOk;
  const auto reply_to = [=](const CheckpointBlobs::Result& blob) {
    if (!blob.ok()) return RefuseBlobCall(blob.status(), of_container, must_be_new);
    if (success == HttpStatus::kAccepted) return HttpReply{success};
    HttpReply reply = BlobVersionReply(success, **blob);
    reply.headers.push_back({"x-ms-request-server-encrypted", "false"});
    return reply;
  };
  auto serve = [&blobs, target = std::move(target), write = std::move(write),
                reply_to](const std::shared_ptr<HttpExchange>& exchange) mutable {
    const auto answer = [exchange, reply_to](const CheckpointBlobs::Result& blob) {
      exchange->Reply(WithServiceHeaders(reply_to(blob), exchange->request()));
    };
    if (exchange->body().empty()) {
      blobs.Write(target, std::move(write), answer);
    } else {
      answer(BlobHasContent());
    }
  };
  return {kUnbudgetedBytesMax, std::move(serve), BlobRefusal};
}

}  // namespace

absl::StatusOr<std::variant<HttpReply, HttpPlan>> BlobSite::Route(const HttpRequest& request,
                                                                  const absl::Status& busy) const {
  BRAID_RETURN_IF_ERROR(CheckHostAndOrigin(request, hosts_));
  BRAID_RETURN_IF_ERROR(busy);
  BRAID_ASSIGN_OR_RETURN(BlobRequest parsed, BlobRequest::Parse(request));
  BRAID_ASSIGN_OR_RETURN(BlobTarget target, AuthenticateSharedKey(access_, request, parsed));
  BRAID_RETURN_IF_ERROR(CheckBlobFeatures(request, parsed));

  const std::string& method = request.method;
  const std::string comp = parsed.Parameter("comp");
  const bool of_container = target.name.empty();
  if (!target.container.empty() && parsed.Parameter("restype") == (of_container ? "container" : "")) {
    if (method == "GET" && of_container && comp == "list") {
      BRAID_ASSIGN_OR_RETURN(HttpReply page, ListBlobs(blobs_, request, parsed, std::move(target)));
      return page;
    }
    const bool plain = comp.empty() || comp == "metadata";
    if ((method == "GET" || method == "HEAD") && plain) return ReadBlob(blobs_, request, parsed, target);
    if ((method == "PUT" && plain) || (method == "DELETE" && comp.empty())) {
      // A small body is read first, so that the client is sure to hear why it is refused.
      if (std::size_t size = 0;
          absl::SimpleAtoi(request.Header("Content-Length").value_or(""), &size) && size > kUnbudgetedBytesMax) {
        return BlobHasContent();
      }
      const auto kind = method == "DELETE" ? BlobWrite::Kind::kDelete
                        : comp.empty()     ? BlobWrite::Kind::kPut
                                           : BlobWrite::Kind::kSetMetadata;
      return PlanBlobWrite(blobs_, kind, std::move(parsed), std::move(target));
    }
  }
  return NotForCheckpoints(fmt::format("{} {}{}", Printable(method), Quote(request.Path()),
                                       comp.empty() ? "" : " with comp " + Quote(comp)));
}

std::variant<HttpReply, HttpPlan> BlobSite::Admit(const HttpRequest& request, const absl::Status& busy) const {
  auto routed = Route(request, busy);
  if (!routed.ok()) return WithServiceHeaders(BlobRefusal(routed.status()), request);
  if (auto* reply = std::get_if<HttpReply>(&*routed)) return WithServiceHeaders(std::move(*reply), request);
  return *std::move(routed);
}

}  // namespace braid
