#include "broker/control/backups.h"

#include <random>

#include "broker/log/pinning_disk.h"
#include "protocol/error.h"
#include "protocol/text.h"

namespace braid {

void Backups::Begin(Presence caller, Callback<absl::StatusOr<Begun>> done) {
  worker_.Post(
      [this, caller = std::move(caller), done = std::move(done)]() mutable { done(BeginNow(std::move(caller))); });
}

absl::StatusOr<Backups::Begun> Backups::BeginNow(Presence caller) {
  EndIfAbandoned();
  if (running_) {
    return Error(ErrorCode::kConflict, "another backup has been under way since {}; a broker makes one at a time",
                 FormatTime(running_->source->contents().time));
  }
  absl::StatusOr<std::unique_ptr<BackupSource>> source = BackupSource::Take(stores_);
  if (!source.ok()) {
    End();
    return WithContext(source.status(), "the broker cannot begin a backup");
  }
  std::random_device random;
  Begun begun{fmt::format("{:08x}{:08x}", random(), random()), options_.format, (*source)->contents()};
  running_ = Running{begun.id, std::move(caller), *std::move(source), std::chrono::steady_clock::now()};
  options_.inform(fmt::format("backup {} has begun, of {}", begun.id, FormatMeasuredSize(begun.contents.bytes)));
  return begun;
}

void Backups::Read(std::string id, std::uint64_t number, Callback<absl::StatusOr<BackupPart>> done) {
  // Or a client could have many parts in memory at once.
  if (reading_.exchange(true)) {
    done(Error(ErrorCode::kConflict, "a part of a backup is being read; wait for each before asking for the next"));
    return;
  }
  worker_.Post([this, id = std::move(id), number, done = std::move(done)]() mutable {
    absl::StatusOr<BackupPart> part = ReadNow(id, number);
    reading_ = false;
    done(std::move(part));
  });
}

absl::StatusOr<BackupPart> Backups::ReadNow(const std::string& id, std::uint64_t number) {
  if (!running_ || running_->id != id) {
    return Error(ErrorCode::kNotFound,
                 "backup {} is not under way: one ends when its connection closes, or after {} without a call",
                 Quote(id), FormatDuration(options_.idle_timeout));
  }
  if (number != running_->next_number) {
    return Error(ErrorCode::kConflict, "part {} of backup {} is next, not {}", running_->next_number, id, number);
  }
  absl::StatusOr<BackupPart> part = running_->source->Next();
  ++running_->next_number;
  running_->last_call = std::chrono::steady_clock::now();
  if (!part.ok()) {
    options_.warn(fmt::format("backup {} has failed: {}", id, MessageOf(part.status())));
    End();
    return WithContext(part.status(), "the broker cannot go on with the backup");
  }
  for (const BackupPart::Damage& damage : part->damage) {
    options_.warn(fmt::format("backup {} found that {} is damaged at byte {}", id, damage.path, damage.range.position));
  }
  if (part->last) {
    options_.inform(fmt::format("backup {} has been read to its end", id));
    End();
  }
  return part;
}

void Backups::Tick() {
  worker_.Post([this] { EndIfAbandoned(); });
}

void Backups::EndIfAbandoned() {
  if (!running_) return;
  const bool left = running_->caller && running_->caller->expired();
  if (!left && std::chrono::steady_clock::now() - running_->last_call < options_.idle_timeout) return;
  options_.warn(fmt::format("backup {} was abandoned: its client {}", running_->id, left ? "left" : "fell silent"));
  End();
}

void Backups::End() {
  running_.reset();
  if (const absl::Status released = stores_.disk.ReleaseAll(); !released.ok()) {
    options_.warn("the files that a backup kept are still there: " + MessageOf(released));
  }
}

void Backups::Stop() {
  worker_.Stop();
  End();
}

}  // namespace braid
