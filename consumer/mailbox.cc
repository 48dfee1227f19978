#include "consumer/mailbox.h"

#include <algorithm>
#include <utility>

#include "protocol/error.h"
#include "protocol/units.h"

namespace braid::sdk {
namespace {

std::size_t WeightOf(const Chunk& chunk) { return sizeof chunk + chunk.batches.size(); }

}  // namespace

void Mailbox::Push(std::vector<Chunk> chunks) {
  if (chunks.empty()) return;
  std::unique_lock lock(mutex_);
  for (Chunk& chunk : chunks) {
    bytes_ += WeightOf(chunk);
    chunks_.push_back(std::move(chunk));
  }
  Announce(lock);
}

bool Mailbox::HasRoom() {
  const std::lock_guard lock(mutex_);
  room_wanted_ = bytes_ >= bytes_max_;
  return !room_wanted_;
}

std::optional<Chunk> Mailbox::Pop(bool& resume) {
  const std::lock_guard lock(mutex_);
  if (chunks_.empty()) return std::nullopt;
  bytes_ -= WeightOf(chunks_.front());
  resume = bytes_ < bytes_max_ && std::exchange(room_wanted_, false);
  std::optional<Chunk> chunk = std::move(chunks_.front());
  chunks_.pop_front();
  return chunk;
}

void Mailbox::Report(Source source, const absl::Status& status) {
  std::unique_lock lock(mutex_);
  Outage& outage = outages_.at(static_cast<std::size_t>(source));
  outage.cause = status;
  if (status.ok()) {
    outage.ends.reset();
    if (source == Source::kFetches) return;
  } else if (!IsRetriable(status)) {
    failure_.Update(status);
  } else if (!outage.ends && outage_timeout_) {
    outage.ends = SteadyClock::now() + *outage_timeout_;
  }
  Announce(lock);
}

absl::Status Mailbox::CheckHealth() {
  const std::lock_guard lock(mutex_);
  if (!failure_.ok() || !outage_timeout_) return failure_;
  const SteadyTime now = SteadyClock::now();
  const auto* const over =
      std::ranges::find_if(outages_, [now](const Outage& outage) { return outage.ends && *outage.ends <= now; });
  if (over == outages_.end()) return absl::OkStatus();
  for (Outage& outage : outages_) {
    if (outage.ends) outage.ends = now + *outage_timeout_;
  }
  return WithContext(over->cause, fmt::format("after trying for {}", FormatDuration(*outage_timeout_)));
}

void Mailbox::Wake() {
  std::unique_lock lock(mutex_);
  woken_ = true;
  Announce(lock);
}

bool Mailbox::TakeWake() {
  const std::lock_guard lock(mutex_);
  return std::exchange(woken_, false);
}

std::uint64_t Mailbox::changes() {
  const std::lock_guard lock(mutex_);
  return changes_;
}

void Mailbox::Wait(std::uint64_t changes_seen, std::optional<SteadyTime> deadline) {
  std::unique_lock lock(mutex_);
  SteadyTime until = deadline.value_or(SteadyClock::now() + kDurationMax);
  for (const Outage& outage : outages_) until = std::min(until, outage.ends.value_or(until));
  changed_.wait_until(lock, until, [&] { return changes_ != changes_seen; });
}

void Mailbox::Announce(std::unique_lock<std::mutex>& lock) {
  ++changes_;
  lock.unlock();
  changed_.notify_all();
}

}  // namespace braid::sdk
