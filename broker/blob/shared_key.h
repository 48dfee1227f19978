// Azure Storage's SharedKey scheme, in which the account is an access key and the account key is its secret.
#pragma once

#include "broker/auth/access.h"
#include "broker/blob/blob_request.h"

namespace braid {

// How far a signed request's date may be from the broker's clock, which bounds how long it can be replayed.
inline constexpr Duration kSignedDateSkewMax = std::chrono::minutes(15);

// The request's caller and target. A node without keys accepts anything.
absl::StatusOr<BlobTarget> AuthenticateSharedKey(const Access& access, const HttpRequest& request,
                                                 const BlobRequest& parsed);

}  // namespace braid
