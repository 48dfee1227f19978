#include "tests/shards/shard_rig.h"

#include "broker/shards/shard.h"

namespace braid::testing {

void FaultyMetaStore::Commit(MetaTransaction transaction, Callback<absl::Status> done) {
  if (during_next_commit) std::exchange(during_next_commit, nullptr)();
  entries_put += transaction.put.size();
  absl::Status status;
  if (fault != Fault::kLosesCommits) {
    status = AwaitCallback<absl::Status>([&](auto answer) { real->Commit(std::move(transaction), std::move(answer)); });
  }
  done(fault == Fault::kNone ? status : Error(ErrorCode::kStorageFailed, "the disk has failed"));
}

ShardRig::ShardRig(const HubSettings& settings) : keys(settings) {
  // The key store leaves directories alone.
  std::filesystem::create_directory(keys.options.directory / "catalog");
  store.real = Unwrap(OpenSqliteStore(keys.options.directory / "catalog" / "catalog.db"));
  catalog = Unwrap(Catalog::Open(store));
  REQUIRE(Unwrap(catalog->AddHub(settings, keys.created)).id == kHub);
  keys.open_shards = [this] { return Unwrap(shards->OpenHub(record(), keys.logs.logs.at(kHub))); };
  Start();
}

ShardRig::~ShardRig() { shards.reset(); }

void ShardRig::Start() {
  store.fault = FaultyMetaStore::Fault::kNone;
  shards = std::make_unique<Shards>(*catalog,
                                    ShardOptions{.own_thread = false,
                                                 .clock = [this] { return now += tick; },
                                                 .warn = [this](const std::string& text) { warnings.push_back(text); },
                                                 .inform = [this](const std::string& /*text*/) { ++splits; }});
  RequireOk(keys.Start());
  shards->UpdateHub(record(), keys.hub->keys().value_or(nullptr));
}

void ShardRig::CrashAndStart() {
  shards.reset();
  keys.Crash(FakeDisk::Loss::kAll);
  Start();
}

void ShardRig::StopAndStart() {
  shards->Stop();
  keys.StopCleanly();
  Start();
}

void ShardRig::Configure() { shards->UpdateHub(record(), keys.hub->keys().value_or(nullptr)); }

void ShardRig::Put(const std::string& key, std::size_t bytes) {
  RequireOk(keys.Send({{key, std::string(bytes - key.size(), 'x')}}).status());
  rows[key] = bytes + (keys.settings().keys.table ? 0 : rows[key]);
}

std::string ShardRig::NewKeyIn(const ShardInfo& shard) {
  for (;;) {
    std::string key = "key-" + std::to_string(next_key_++);
    const KeyPoint point = PointOf(keys.HomeOf(key), StoreHash(key));
    if (point >= PointOf(shard.first.partition, shard.first.hash) &&
        point <= PointOf(shard.last.partition, shard.last.hash)) {
      return key;
    }
  }
}

int ShardRig::Settle() {
  for (int steps = 0; steps < 10'000; ++steps) {
    keys.CatchUp();
    if (shards->StepOnce()) continue;
    now += std::chrono::minutes(10);
    if (!shards->StepOnce()) return steps;
  }
  FAIL("the shards never come to rest");
  return 0;
}

std::vector<ShardInfo> ShardRig::Report() {
  std::optional<std::vector<ShardInfo>> report;
  keys.hub->shards()->Report([&](std::vector<ShardInfo> given) { report = std::move(given); });
  while (!report) {
    keys.CatchUp();
    if (!shards->StepOnce()) now += std::chrono::seconds(1);
  }
  return *std::move(report);
}

void ShardRig::CheckEveryKeyIsInOneShard() {
  std::multimap<std::string, std::uint64_t> listed;
  for (const ShardInfo& shard : Report()) {
    const LargestKeys largest = Unwrap(AwaitCallback<absl::StatusOr<LargestKeys>>([&](auto done) {
      FindLargestKeys(Unwrap(keys.hub->keys()), Unwrap(keys.hub->shards()->RangesOf(shard.id)), kLargestKeysMax,
                      std::move(done));
    }));
    REQUIRE((shard.keys == largest.key_count && shard.bytes == largest.total.bytes));
    for (const MeasuredKey& each : largest.keys) listed.emplace(each.key, each.size.bytes);
  }
  REQUIRE(std::ranges::equal(listed, rows));
}

}  // namespace braid::testing
