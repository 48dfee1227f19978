// An S3-compatible bucket. Names are given without the cluster's prefix.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "broker/cluster/web_client.h"

namespace braid {

struct BucketCounts {
  std::atomic<std::uint64_t> uploads = 0;
  std::atomic<std::uint64_t> upload_bytes = 0;
  std::atomic<std::uint64_t> upload_microseconds = 0;
  std::atomic<std::uint64_t> downloads = 0;
  std::atomic<std::uint64_t> download_bytes = 0;
  std::atomic<std::uint64_t> deletions = 0;
  std::atomic<std::uint64_t> listings = 0;
  std::atomic<std::uint64_t> failures = 0;  // Of single attempts.
};

// Safe to call from any thread. The calls block, and try again with growing pauses for some seconds, after which they
// are kUnavailable. kNotFound is for an object, kForbidden for the credentials and kInvalidArgument for the bucket.
class Bucket {
 public:
  // With the credentials in the AWS variables.
  static absl::StatusOr<std::unique_ptr<Bucket>> Open(BucketOptions options);

  // With `only_new`, kConflict if it exists, on the stores that can tell.
  absl::Status Put(std::string_view name, std::vector<std::string_view> pieces, bool only_new = false);
  // All of it, if `size` is 0.
  absl::StatusOr<std::string> Get(std::string_view name, std::uint64_t offset = 0, std::uint64_t size = 0);
  absl::Status Delete(std::string_view name);
  absl::Status List(std::string_view prefix, absl::FunctionRef<void(std::string_view)> visit);

  void Interrupt() { web_.Interrupt(); }
  bool interrupted() const { return web_.interrupted(); }
  // Why the last call got no answer, unless it got one.
  absl::Status health() const;
  const std::string& title() const { return title_; }
  const BucketCounts& counts() const { return counts_; }

 private:
  Bucket(const BucketOptions& options, WebClient::Options web, std::string session_token);

  absl::StatusOr<WebReply> Send(WebRequest request);

  const std::string title_;
  const std::string root_;  // The bucket's URL, with a slash at its end.
  const std::string prefix_;
  const std::string session_token_;
  WebClient web_;
  BucketCounts counts_;
  mutable std::mutex mutex_;
  absl::Status health_;
};

}  // namespace braid
