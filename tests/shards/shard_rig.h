// A KeyRig whose hub has real shards, in a real catalog that can fail, with no threads and a clock of its own.
#pragma once

#include <map>

#include "broker/shards/shards.h"
#include "tests/keys/key_rig.h"

namespace braid::testing {

// Commits are over when Commit() returns.
class FaultyMetaStore final : public MetaStore {
 public:
  enum class Fault : std::uint8_t { kNone, kLosesCommits, kLosesAnswers };

  absl::StatusOr<std::vector<MetaEntry>> Range(const std::string& prefix) override { return real->Range(prefix); }
  void Commit(MetaTransaction transaction, Callback<absl::Status> done) override;
  absl::Status health() const override { return real->health(); }

  std::unique_ptr<MetaStore> real;
  Fault fault = Fault::kNone;
  std::function<void()> during_next_commit;
  std::size_t entries_put = 0;
};

class ShardRig {
 public:
  explicit ShardRig(const HubSettings& settings);
  ShardRig(const ShardRig&) = delete;
  ShardRig& operator=(const ShardRig&) = delete;
  ~ShardRig();

  void CrashAndStart();
  void StopAndStart();
  // Applies keys.settings().
  void Configure();

  // Stores a row or event whose key and body together have `bytes`.
  void Put(const std::string& key, std::size_t bytes);
  // A key that was not used before.
  std::string NewKeyIn(const ShardInfo& shard);
  // Takes steps, letting time pass, until there are none. Gives how many.
  int Settle();
  std::vector<ShardInfo> Report();
  // That a report, and the listings of its shards, have each key of `rows` once, and no other.
  void CheckEveryKeyIsInOneShard();

  KeyRig keys;
  FaultyMetaStore store;
  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<Shards> shards;
  SteadyTime now = SteadyTime() + std::chrono::hours(1);
  Duration tick{};                            // Passes at each reading of the clock.
  std::map<std::string, std::uint64_t> rows;  // The bytes that each key should have.
  std::vector<std::string> warnings;
  std::size_t splits = 0;

 private:
  void Start();
  HubRecord record() { return {kHub, keys.created, keys.settings()}; }

  int next_key_ = 0;
};

}  // namespace braid::testing
