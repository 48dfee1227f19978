#include "broker/feeds/outbox.h"

#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kRecipientsChunkBytes = 32 * kKiB;
// More copies than this are worth a sync, to spare the next start from writing them again.
constexpr std::uint64_t kRedoneCopiesMax = 50'000;

RowSpan RecipientsOf(const Intent& post) { return IdSpan(post.author, UserRow::kRecipients, post.id, post.id + 1); }

}  // namespace

absl::Status Outbox::Log(const Intent& intent) {
  const RowAddress address = intent.address();
  return store_.Put(address.key, address.sort_key, intent.Encode());
}

absl::Status Outbox::EraseFinished() {
  for (const Intent& intent : std::exchange(finished_, {})) {
    const RowAddress address = intent.address();
    BRAID_RETURN_IF_ERROR(store_.Erase(address.key, address.sort_key));
  }
  return absl::OkStatus();
}

absl::Status Outbox::Deliver(std::span<Delivery> posts) {
  std::vector<Intent> intents;
  for (Delivery& post : posts) {
    const bool once = post.mode == PostMode::kStoredOnce;
    const RowAddress& row = unconfirmed_rows_.emplace_back(
        RowAddress{post.author, IdSortKey(once ? UserRow::kStoredOnce : UserRow::kFannedOut, post.id)});
    BRAID_RETURN_IF_ERROR(store_.Put(row.key, row.sort_key, post.body));
    post.rows = once ? 1 : 0;
    if (once) continue;
    BRAID_RETURN_IF_ERROR(EraseFinished());
    BRAID_RETURN_IF_ERROR(Log(intents.emplace_back(Intent{Intent::Kind::kFanOut, post.id, post.author})));
  }
  BRAID_RETURN_IF_ERROR(store_.Flush());

  unconfirmed_copies_ = intents;
  std::uint64_t rows = 0;
  for (Delivery& post : posts) {
    if (post.mode == PostMode::kFannedOut) BRAID_RETURN_IF_ERROR(Copy(post));
    rows += post.rows;
  }
  BRAID_RETURN_IF_ERROR(store_.Flush());
  finished_.insert(finished_.end(), intents.begin(), intents.end());
  if (rows > kRedoneCopiesMax) {
    BRAID_RETURN_IF_ERROR(EraseFinished());
    BRAID_RETURN_IF_ERROR(store_.Flush());
  }
  unconfirmed_rows_.clear();
  unconfirmed_copies_.clear();
  return absl::OkStatus();
}

absl::Status Outbox::Copy(Delivery& post) {
  const std::string sort_key = IdSortKey(UserRow::kTimeline, post.id);
  std::string recipients;
  std::uint32_t chunks = 0;
  const auto record = [&] { return store_.Put(post.author, RecipientsSortKey(post.id, chunks++), recipients); };
  BRAID_RETURN_IF_ERROR(store_.ForEach({FollowersKey(post.author)}, [&](const FeedRow& follower) {
    if (DecodeSince(follower.body) > post.id) return absl::OkStatus();
    if (recipients.size() >= kRecipientsChunkBytes) {
      BRAID_RETURN_IF_ERROR(record());
      recipients.clear();
    }
    AppendVarint(recipients, follower.sort_key.size());
    recipients += follower.sort_key;
    ++post.rows;
    return store_.Put(follower.sort_key, sort_key, post.body);
  }));
  return recipients.empty() ? absl::OkStatus() : record();
}

absl::Status Outbox::Delete(std::span<const Intent> posts) {
  if (posts.empty()) return absl::OkStatus();
  BRAID_RETURN_IF_ERROR(EraseFinished());
  for (const Intent& post : posts) BRAID_RETURN_IF_ERROR(Log(post));
  BRAID_RETURN_IF_ERROR(store_.Flush());
  return Remove(posts);
}

// The recipients go last, since they say where the copies are.
absl::Status Outbox::Remove(std::span<const Intent> posts) {
  for (const Intent& post : posts) BRAID_RETURN_IF_ERROR(RemoveCopies(post));
  BRAID_RETURN_IF_ERROR(store_.Flush());
  for (const Intent& post : posts) {
    BRAID_RETURN_IF_ERROR(store_.ForEach(
        RecipientsOf(post), [&](const FeedRow& chunk) { return store_.Erase(post.author, chunk.sort_key); }));
    BRAID_RETURN_IF_ERROR(store_.Erase(post.author, IdSortKey(UserRow::kFannedOut, post.id)));
  }
  BRAID_RETURN_IF_ERROR(store_.Flush());
  finished_.insert(finished_.end(), posts.begin(), posts.end());
  return absl::OkStatus();
}

absl::Status Outbox::RemoveCopies(const Intent& post) {
  const std::string sort_key = IdSortKey(UserRow::kTimeline, post.id);
  if (post.kind == Intent::Kind::kWithdraw) {
    return store_.ForEach({FollowersKey(post.author)},
                          [&](const FeedRow& follower) { return store_.Erase(follower.sort_key, sort_key); });
  }
  return store_.ForEach(RecipientsOf(post), [&](const FeedRow& chunk) {
    for (ByteReader reader(chunk.body); reader.ok() && !reader.finished();) {
      BRAID_RETURN_IF_ERROR(store_.Erase(reader.Bytes(reader.Varint()), sort_key));
    }
    return absl::OkStatus();
  });
}

absl::Status Outbox::Settle() {
  finished_.clear();  // They are found below.
  for (const Intent& post : unconfirmed_copies_) {
    BRAID_RETURN_IF_ERROR(Log({Intent::Kind::kWithdraw, post.id, post.author}));
  }
  BRAID_RETURN_IF_ERROR(store_.Flush());  // First, or a crash could leave copies of a post that is gone.
  unconfirmed_copies_.clear();
  for (const RowAddress& row : unconfirmed_rows_) BRAID_RETURN_IF_ERROR(store_.Erase(row.key, row.sort_key));
  BRAID_RETURN_IF_ERROR(store_.Flush());
  unconfirmed_rows_.clear();

  store_.CatchUp();
  std::vector<Intent> open;
  for (PostId box = 0; box < kOutboxes; ++box) {
    BRAID_RETURN_IF_ERROR(store_.ForEach({OutboxKey(box)}, [&](const FeedRow& row) {
      open.push_back(Intent::Decode(row.sort_key, row.body));
      return absl::OkStatus();
    }));
  }
  for (Intent& intent : open) BRAID_RETURN_IF_ERROR(Redo(std::move(intent)));
  BRAID_RETURN_IF_ERROR(EraseFinished());
  return store_.Flush();
}

absl::Status Outbox::Redo(Intent intent) {
  if (intent.kind != Intent::Kind::kFanOut) return Remove({&intent, 1});
  BRAID_ASSIGN_OR_RETURN(auto body, store_.Get({intent.author, IdSortKey(UserRow::kFannedOut, intent.id)}));
  absl::Status copied;
  if (body) {  // Otherwise it was never logged whole, and has no copies.
    Delivery post{intent.id, intent.author, *std::move(body)};
    copied = Copy(post);
    if (copied.ok()) copied = store_.Flush();
  }
  if (CodeOf(copied) != ErrorCode::kKeyFull) {
    if (copied.ok()) finished_.push_back(std::move(intent));
    return copied;
  }
  // It was never acknowledged: writing a row again adds nothing to its key, and is allowed.
  intent.kind = Intent::Kind::kWithdraw;
  BRAID_RETURN_IF_ERROR(Log(intent));
  BRAID_RETURN_IF_ERROR(store_.Flush());
  store_.CatchUp();
  return Remove({&intent, 1});
}

}  // namespace braid
