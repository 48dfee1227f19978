// Replies in the forms of Azure's Blob service.
#pragma once

#include "broker/blob/blob_request.h"

namespace braid {

// `code` is what the SDKs choose their exception by.
HttpReply BlobRefusal(HttpStatus status, std::string_view code, std::string_view message);
// For any error but a missing blob or a failed condition, whose codes depend on the call.
HttpReply BlobRefusal(const absl::Status& error);

// With the blob's ETag and time.
HttpReply BlobVersionReply(HttpStatus status, const BlobRecord& blob);
// With its metadata too, and all else that the SDKs read of a blob or a container.
HttpReply BlobPropertiesReply(const BlobRecord& blob, bool container);
HttpReply BlobListReply(const HttpRequest& request, const BlobRequest& parsed, const BlobPage& page);

// Adds the headers that every reply has.
HttpReply WithServiceHeaders(HttpReply reply, const HttpRequest& request);

}  // namespace braid
