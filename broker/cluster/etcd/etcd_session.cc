#include "broker/cluster/etcd/etcd_session.h"

#include <spdlog/spdlog.h>

#include <ctime>

#include "protocol/error.h"

namespace braid {
namespace {

constexpr int kRenewalsPerLease = 8;

Duration TrustedPart(Duration lease) { return lease * 9 / 10; }

}  // namespace

std::string HeadKey(SessionId session) { return fmt::format("{}{:016x}", kHeadPrefix, session); }

SteadyTime EtcdSession::LeaseTime() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return SteadyTime(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

EtcdSession::EtcdSession(EtcdClient& etcd, Duration lease, std::function<void()> on_end)
    : etcd_(etcd), lease_(std::chrono::ceil<std::chrono::seconds>(lease)), on_end_(std::move(on_end)) {
  thread_.Start("braid-lease", lease_ / kRenewalsPerLease, [this] { KeepAlive(); });
}

absl::StatusOr<SessionId> EtcdSession::Grant() {
  asked_ = LeaseTime();
  BRAID_ASSIGN_OR_RETURN(const json::object reply,
                         etcd_.Call("lease/grant", {{"TTL", lease_.count() / 1000}}, lease_ / 2));
  return EtcdNumber(reply, "ID");
}

void EtcdSession::Begin(SessionId granted) {
  const std::lock_guard lock(mutex_);
  id_ = granted;
  trusted_until_ = asked_ + TrustedPart(lease_);
  cause_ = absl::OkStatus();
}

void EtcdSession::Revoke(SessionId session) {
  End(session, absl::OkStatus());
  etcd_.Call("lease/revoke", {{"ID", std::to_string(session)}}, std::chrono::seconds(1))
      .IgnoreError();  // Or it expires.
}

void EtcdSession::End(SessionId session, const absl::Status& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (session == 0 || id_ != session) return;
    trusted_until_ = SteadyTime();
    id_ = 0;
    cause_ = cause;
  }
  if (!cause.ok())
    spdlog::warn("this node has lost its lease, and serves nothing until it has another: {}", MessageOf(cause));
  on_end_();
}

void EtcdSession::NoteFailure(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  cause_ = cause;
}

absl::Status EtcdSession::health() const {
  if (current() != 0) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  return Error(ErrorCode::kUnavailable, "this node has no lease in etcd{}{}", cause_.ok() ? "" : ": ",
               cause_.ok() ? "" : MessageOf(cause_));
}

void EtcdSession::KeepAlive() {
  const SessionId session = id_;
  if (session == 0) return;
  const SteadyTime asked = LeaseTime();
  const auto reply = etcd_.Call("lease/keepalive", {{"ID", std::to_string(session)}}, lease_ / 4);
  const bool expired = reply.ok() && EtcdNumber(EtcdObject(*reply, "result"), "TTL") <= 0;
  std::unique_lock lock(mutex_);
  if (current() == session && !expired) {
    if (reply.ok()) trusted_until_ = asked + TrustedPart(lease_);
    return;
  }
  lock.unlock();
  End(session, reply.ok() ? Error(ErrorCode::kUnavailable, "it was not renewed in time") : reply.status());
}

}  // namespace braid
