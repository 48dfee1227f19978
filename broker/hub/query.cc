#include "broker/hub/query.h"

#include <algorithm>

#include "protocol/error.h"

namespace braid {
namespace {

// In entries of a fetch, by the memory that they take.
std::size_t WeightOfQueries(std::span<const KeyQuery> queries) {
  std::size_t bytes = 0;
  for (const KeyQuery& query : queries) bytes += sizeof query + TextBytes(query);
  return bytes / sizeof(FetchEntry);
}

}  // namespace

Query::Query(std::shared_ptr<HubKeys> keys, std::vector<KeyQuery> queries, std::size_t bytes_max)
    : keys_(std::move(keys)),
      queries_(std::move(queries)),
      ends_(keys_->EndsFor(queries_)),
      bytes_max_(std::clamp<std::size_t>(bytes_max, 1, kFetchBytesMax)),
      entry_count_(ends_.size() + WeightOfQueries(queries_)) {}

absl::StatusOr<std::shared_ptr<Query>> Query::Start(const Hub& hub, std::vector<KeyQuery> queries,
                                                    std::size_t bytes_max) {
  if (queries.size() > kQueriesMax) {
    return Error(ErrorCode::kLimitExceeded, "{} queries are over the limit of {} in one request", queries.size(),
                 kQueriesMax);
  }
  BRAID_ASSIGN_OR_RETURN(std::shared_ptr<HubKeys> keys, hub.keys());
  std::shared_ptr<Query> query(new Query(std::move(keys), std::move(queries), bytes_max));
  for (const FetchEntry& end : query->ends_) BRAID_RETURN_IF_ERROR(hub.CheckPartition(end.partition));
  return query;
}

bool Query::Wait(Job wake) {
  wake_ = std::move(wake);
  const std::shared_ptr<LogWaiter> self = shared_from_this();
  for (const FetchEntry& end : ends_) {
    ++awaited_;
    if (keys_->partition(end.partition).Wait(end.from, self)) {
      waiting_on_.push_back(end.partition);
    } else {
      --awaited_;
    }
  }
  return --awaited_ > 0;
}

void Query::Wake() {
  if (--awaited_ == 0) wake_();
}

void Query::StopWaiting() {
  for (const PartitionId partition : std::exchange(waiting_on_, {})) keys_->partition(partition).StopWaiting(this);
}

void Query::Read(Callback<absl::StatusOr<QueryReply>> done) {
  keys_->Answer(std::move(queries_), std::move(ends_), bytes_max_, std::move(done));
}

}  // namespace braid
