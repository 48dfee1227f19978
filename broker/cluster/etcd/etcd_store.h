// The catalog's store in etcd, and the one queue through which a node commits anything.
//
// Each transaction requires the session's head to have the version that the one before left, and writes its outcome
// there. So none applies after the session has ended, out of order or twice, and one whose answer was lost is sent
// again to learn what became of it.
#pragma once

#include <deque>

#include "broker/cluster/etcd/etcd_mirror.h"
#include "broker/cluster/etcd/etcd_session.h"

namespace braid {

// etcd takes requests of up to 1.5 MiB, unless it is told otherwise.
inline constexpr std::size_t kEtcdWriteBytesMax = 1280 * kKiB;
inline constexpr std::size_t kEtcdExpectationsMax = 40;

struct EtcdWrite {
  SessionId session = 0;
  MetaTransaction transaction;
  SessionId lease = 0;  // If the puts are to last only as long as that session.
};

// Every object that the session has numbered lower is committed, or never will be.
std::uint64_t SettledObjectsOf(std::string_view head);

// Safe to call from any thread, and only WriteAndWait() and Stop() block.
class EtcdStore final : public MetaStore {
 public:
  EtcdStore(EtcdClient& etcd, EtcdMirror& mirror, EtcdSession& session, std::function<std::uint64_t()> settled_objects);

  absl::StatusOr<std::vector<MetaEntry>> Range(const std::string& prefix) override { return mirror_.Range(prefix); }
  void Commit(MetaTransaction transaction, Callback<absl::Status> done) override {
    Write({session_.current(), std::move(transaction)}, std::move(done));
  }
  absl::Status health() const override;
  bool shared() const override { return true; }

  // As Commit(). Unless the session is over, the mirror has the outcome when `done` is called. After kStorageFailed the
  // session is over, and the write may have been made.
  void Write(EtcdWrite write, Callback<absl::Status> done);
  absl::Status WriteAndWait(EtcdWrite write);
  // Answers what is queued.
  void Stop();

  std::uint64_t transactions() const { return transactions_; }
  std::uint64_t transaction_microseconds() const { return transaction_microseconds_; }

 private:
  struct Queued {
    EtcdWrite write;
    std::size_t bytes = 0;
    Callback<absl::Status> done;
  };

  std::vector<Queued> TakeRound();
  json::array OperationsOf(std::span<const Queued> round) const;
  json::object RequestOf(std::span<const Queued> round) const;
  absl::Status Apply(std::span<const Queued> round);
  void Drain();

  EtcdClient& etcd_;
  EtcdMirror& mirror_;
  EtcdSession& session_;
  const std::function<std::uint64_t()> settled_objects_;
  SessionId head_of_ = 0;
  std::int64_t head_version_ = 0;
  std::atomic<std::uint64_t> transactions_ = 0;
  std::atomic<std::uint64_t> transaction_microseconds_ = 0;
  std::mutex mutex_;
  std::deque<Queued> queue_;
  Periodic thread_;
};

}  // namespace braid
