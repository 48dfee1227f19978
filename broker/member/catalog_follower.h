// Brings what other nodes change in etcd to the parts of this one, and tells callers when it has caught up.
#pragma once

#include "broker/cluster/bucket/bucket_context.h"
#include "broker/member/node_parts.h"

namespace braid {

inline constexpr std::string_view kReceiversPrefix = "receivers/";

// Safe to call from any thread.
class CatalogFollower {
 public:
  explicit CatalogFollower(BucketContext& context) : context_(context) {}

  // From the mirror. It does not block.
  void Note(std::span<const MetaChange> changes, Revision revision);
  // Applies what has been noted so far, and goes on from there.
  void Start(const NodeParts& parts);
  void CatchUp(Callback<absl::Status> done);
  // Blocks until the hubs that etcd had when this was called are open.
  void Settle();
  // Once `serve` has taken groups over, keeps those that only blobs or receivers show to exist. No caller of CatchUp()
  // is answered in between.
  void HoldGroups(absl::FunctionRef<void()> serve);
  // Answers those who wait.
  void Stop();

 private:
  void Apply();
  void FollowReceivers(const MetaChange& change) const;
  void PublishReceivers();
  void AnswerWaiting();
  absl::Status AwaitApplied(Revision revision);

  BucketContext& context_;
  const NodeParts* parts_ = nullptr;
  SessionId published_under_ = 0;
  std::map<std::string, std::string> published_;

  std::mutex answering_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::map<std::string, std::optional<std::string>> noted_;
  Revision noted_to_ = 0;
  Revision applied_to_ = 0;
  bool applying_ = false;
  bool stopped_ = false;
  std::vector<Callback<absl::Status>> waiting_;
  Periodic applier_;
  Periodic answerer_;
  Periodic publisher_;
};

}  // namespace braid
