// The copies of one hot key's replies, and the reads of its store that fill them (docs/reference/heat.md).
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "broker/heat/copy_budget.h"
#include "broker/heat/heat_view.h"
#include "broker/heat/write_clock.h"
#include "broker/keys/hub_keys.h"

namespace braid {

class ShardLedger;

// Where a miss is read, and who pays for it.
struct CopySource {
  std::shared_ptr<HubKeys> keys;
  std::shared_ptr<ShardLedger> ledger;
};

class CopyReader {
 public:
  virtual ~CopyReader() = default;
  // On any thread. It must not block. After an error other than kThrottled, the reader should read for itself.
  virtual void Take(std::size_t query, absl::StatusOr<Buffer> page) = 0;
};

// Safe to call from any thread, and no call waits for the disk.
class KeyCopies : public std::enable_shared_from_this<KeyCopies> {
 public:
  struct Asker {
    std::weak_ptr<CopyReader> reader;  // Which keeps these copies alive for as long as it waits.
    std::size_t query = 0;
  };

  KeyCopies(std::size_t count, std::shared_ptr<const WriteClock> clock, std::shared_ptr<CopyBudget> budget);
  ~KeyCopies();

  // Has the asker take a page that holds every write acknowledged before this call, now or later.
  // False if it should read for itself: the question is new, or too many others are being read.
  bool Ask(const CopySource& source, const KeyQuery& query, std::size_t bytes_max, Asker asker);
  // For one who reads for itself.
  void CountStoreRead() { ++store_reads_; }
  CopyCounts counts() const;
  // Frees the copies, and keeps no more. Those who wait are still answered.
  void Close();

 private:
  struct Fill;
  struct CopiedPage {
    Buffer page;
    std::shared_ptr<KeptReply> reply;
  };
  // On a cache line of its own.
  struct alignas(64) Copy {
    std::mutex mutex;
    absl::flat_hash_map<std::string_view, CopiedPage> pages;  // By their replies' questions.
    std::atomic<std::uint64_t> reads = 0;
  };

  Copy& NextCopy() { return copies_[turn_++ % copies_.size()]; }
  static CopiedPage FindIn(Copy& copy, std::string_view question);
  bool IsCurrent(const KeptReply& reply, const HubKeys& keys) const;
  void StartFill(const std::shared_ptr<Fill>& fill);
  void FinishFill(const std::shared_ptr<Fill>& fill, const absl::StatusOr<TracedPage>& read);
  void Evict(const KeptReply& reply);
  // A page for each copy, or none if they are too large to keep. It can take milliseconds, so no lock is held.
  std::vector<Buffer> Multiply(KeptReply& reply, const Buffer& page) const;

  // These need mutex_.
  bool IsRepeated(std::string_view question);
  std::vector<std::shared_ptr<KeptReply>> Keep(const std::shared_ptr<KeptReply>& reply, std::span<const Buffer> pages);
  void Drop(std::string_view question);

  const std::shared_ptr<CopyBudget> budget_;  // Also keeps alive what the clock's memory is claimed from.
  const std::shared_ptr<const WriteClock> clock_;
  std::vector<Copy> copies_;
  std::atomic<std::uint64_t> turn_ = 0;
  std::atomic<std::uint64_t> store_reads_ = 0;

  std::mutex mutex_;  // For misses, and for changing the copies. Taken before a copy's own.
  bool closed_ = false;
  absl::flat_hash_set<std::uint64_t> asked_;                       // Hashes of recent questions.
  absl::flat_hash_map<std::string, std::shared_ptr<Fill>> fills_;  // By question.
};

// A hub's keys that have copies, at one moment.
struct CopiedKeys {
  // Null if it has none.
  KeyCopies* Find(std::string_view key) const {
    const auto found = by_key.find(absl::string_view(key.data(), key.size()));
    return found == by_key.end() ? nullptr : found->second.get();
  }

  absl::flat_hash_map<std::string, std::shared_ptr<KeyCopies>> by_key;
};

}  // namespace braid
