#include "broker/catalog/catalog.h"

#include <cstdlib>
#include <fstream>
#include <set>

#include "tests/support/testing.h"

namespace braid::testing {
namespace {

class CatalogRig {
 public:
  CatalogRig() {
    std::string pattern = std::filesystem::temp_directory_path() / "braid-catalog-XXXXXX";
    directory = mkdtemp(pattern.data());
    Reopen();
  }
  CatalogRig(const CatalogRig&) = delete;
  CatalogRig& operator=(const CatalogRig&) = delete;
  ~CatalogRig() {
    store.reset();
    std::filesystem::remove_all(directory);
  }

  void Reopen() {
    store.reset();
    store = Unwrap(OpenSqliteStore(directory / "catalog.db"));
    catalog = Unwrap(Catalog::Open(*store));
  }

  absl::Status Commit(MetaTransaction transaction) const {
    return AwaitCallback<absl::Status>([&](auto done) { store->Commit(std::move(transaction), std::move(done)); });
  }

  void Save(const GroupKey& group, const Checkpoints& checkpoints) const {
    RequireOk(
        AwaitCallback<absl::Status>([&](auto done) { catalog->SaveCheckpoints(group, checkpoints, std::move(done)); }));
  }

  std::filesystem::path directory;
  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<MetaStore> store;
};

TEST_CASE("a transaction whose expectation fails changes nothing") {
  const CatalogRig rig;
  RequireOk(rig.Commit({.expect = {{"k/a", std::nullopt}}, .put = {{"k/a", "1"}, {"k/b", ""}, {"l", "other"}}}));
  CheckError(rig.Commit({.expect = {{"k/a", std::nullopt}}, .erase_prefixes = {"k/"}}), ErrorCode::kConflict, "k/a");
  CheckError(rig.Commit({.expect = {{"k/a", "2"}}, .put = {{"k/c", "3"}}}), ErrorCode::kConflict);
  CHECK(Unwrap(rig.store->Range("k/")).size() == 2);
  RequireOk(rig.Commit({.expect = {{"k/a", "1"}, {"k/b", ""}}, .erase_prefixes = {"k/"}}));
  CHECK(Unwrap(rig.store->Range("")).size() == 1);
}

TEST_CASE("hub ids and producer ids are never given twice") {
  CatalogRig rig;
  std::set<HubId> hubs;
  std::set<std::int64_t> producers;
  for (int start = 0; start < 3; ++start, rig.Reopen()) {
    const HubId hub = Unwrap(rig.catalog->AddHub({.name = "same"}, Timestamp())).id;
    RequireOk(rig.catalog->RemoveHub(hub));
    hubs.insert(hub);
    for (int i = 0; i < 1500; ++i) {
      producers.insert(*AwaitCallback<absl::StatusOr<std::int64_t>>(
          [&](auto done) { rig.catalog->NewProducerId(std::move(done)); }));
    }
  }
  CHECK(hubs.size() == 3);
  CHECK(producers.size() == 4500);
}

TEST_CASE("hubs and checkpoints come back, and removing one group or hub spares the others") {
  CatalogRig rig;
  const HubSettings settings{
      .name = "a", .retention = std::nullopt, .retention_bytes = 5000, .description = "é\n\"x\""};
  const HubId kept = Unwrap(rig.catalog->AddHub(settings, Timestamp())).id;
  const HubId removed = Unwrap(rig.catalog->AddHub({.name = "b"}, Timestamp())).id;
  for (const char* name : {"g", "g/1", "gé"}) {
    rig.Save({kept, name}, {{3, {42, "note"}}});
    rig.Save({removed, name}, {{0, {1}}});
  }
  RequireOk(AwaitCallback<absl::Status>([&](auto done) { rig.catalog->RemoveGroup({kept, "g"}, std::move(done)); }));
  RequireOk(rig.catalog->RemoveHub(removed));
  rig.Reopen();

  const std::vector<HubRecord> hubs = Unwrap(rig.catalog->LoadHubs());
  REQUIRE(hubs.size() == 1);
  CHECK(hubs[0].settings == settings);
  const auto groups = Unwrap(rig.catalog->LoadCheckpoints());
  CHECK(groups.size() == 2);
  CHECK(groups.at({kept, "g/1"}).at(3).sequence == 42);
  CHECK(groups.at({kept, "gé"}).at(3).metadata == "note");
}

TEST_CASE("a catalog that is not a database is named") {
  const CatalogRig rig;
  std::ofstream(rig.directory / "other.db") << std::string(5000, 'x');
  CheckError(OpenSqliteStore(rig.directory / "other.db").status(), ErrorCode::kDamaged, "other.db");
}

}  // namespace
}  // namespace braid::testing
