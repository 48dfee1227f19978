#include "broker/catalog/catalog.h"

#include <cstdlib>
#include <fstream>
#include <random>
#include <set>

#include "broker/catalog/catalog_check.h"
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

std::string BytesOfFile(const std::filesystem::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::map<std::string, std::string> EntriesOf(MetaStore& store) {
  std::map<std::string, std::string> entries;
  // By kind, since a search can miss what a scan finds.
  for (const char* kind : {"access/", "checkpoint/", "hub/", "next/"}) {
    for (const auto& [key, value] : Unwrap(store.Range(kind))) entries[key] = value;
  }
  return entries;
}

// Several pages, with a value that overflows its own, and some that are free. Leaves the store closed.
std::map<std::string, std::string> FillCatalog(CatalogRig& rig) {
  const HubId hub = Unwrap(rig.catalog->AddHub({.name = "a"}, Timestamp())).id;
  RequireOk(rig.Commit({.put = {{"access/k\t", R"({"primary_secret":"hush"})"}}}));
  Checkpoints checkpoints{{0, {1, std::string(5000, 'm')}}};
  for (PartitionId id = 1; id < 120; ++id) checkpoints[id] = {id};
  for (const char* name : {"gone", "kept"}) rig.Save({hub, name}, checkpoints);
  RequireOk(rig.Commit({.erase_prefixes = {"checkpoint/00000000000000000001\tgone"}}));
  std::map<std::string, std::string> entries = EntriesOf(*rig.store);
  rig.store.reset();
  return entries;
}

TEST_CASE("a flipped bit in the catalog is never served, and costs no entry") {
  CatalogRig rig;
  const std::map<std::string, std::string> entries = FillCatalog(rig);
  const std::filesystem::path file = rig.directory / "catalog.db";
  const std::string good = BytesOfFile(file);
  std::mt19937 random(Seed());
  int refused = 0;
  for (std::size_t round = Seed() % 3; round < 400; round += 3) {
    // The file's header, the schema, the pages' headers, and anywhere.
    const std::array<std::size_t, 4> places{
        round, 4095 - random() % 260, random() % good.size() / 4096 * 4096 + random() % 24, random() % good.size()};
    const std::size_t position = places.at(round / 100);
    const auto bit = random() % 8;
    CAPTURE(position, bit);
    std::string bad = good;
    bad[position] = static_cast<char>(bad[position] ^ 1 << bit);
    std::filesystem::remove(rig.directory / "catalog.db-wal");
    std::ofstream(file) << bad;

    const CatalogSurvey survey = Unwrap(SurveyCatalog(file));
    CAPTURE(survey.damage);
    REQUIRE((survey.contents.whole() && survey.contents.entries == entries && survey.commits_lost == 0));
    REQUIRE_THAT(survey.damage, !Catch::Contains("hush"));
    const auto store = OpenSqliteStore(file);
    REQUIRE(store.ok() == survey.damage.empty());
    if (store.ok()) REQUIRE((EntriesOf(**store) == entries));
    if (!store.ok()) REQUIRE((BytesOfFile(file) == bad));
    refused += store.ok() ? 0 : 1;
  }
  CHECK(refused > 0);
}

TEST_CASE("a catalog is salvaged from the good rows of both tables, but never from fewer than all") {
  const bool same_entry = GENERATE(false, true);
  CatalogRig rig;
  const std::map<std::string, std::string> entries = FillCatalog(rig);
  const std::filesystem::path file = rig.directory / "catalog.db";
  {
    SqliteDatabase database(file);
    RequireOk(database.Open());
    database.Trust();
    RequireOk(database.Run("DELETE FROM entries WHERE key = ?", {"hub/00000000000000000001"}));
    RequireOk(database.Run("DELETE FROM copies WHERE key = ?", {same_entry ? "hub/00000000000000000001" : "next/hub"}));
  }
  const std::string damaged = BytesOfFile(file);
  CheckError(OpenSqliteStore(file).status(), ErrorCode::kDamaged, "does not match its totals");
  const CatalogSurvey survey = Unwrap(SurveyCatalog(file));
  REQUIRE(survey.contents.whole() == !same_entry);
  if (same_entry) return;
  CHECK((BytesOfFile(Unwrap(SalvageCatalog(file, survey.contents))) == damaged));
  rig.Reopen();
  CHECK((EntriesOf(*rig.store) == entries));
}

TEST_CASE("a reading of the whole catalog, as for a backup, notices an entry that was lost since the start") {
  CatalogRig rig;
  const std::size_t count = FillCatalog(rig).size();
  rig.store.reset();
  SqliteDatabase database(rig.directory / "catalog.db");
  RequireOk(database.Open());
  EntryTable table(database, "entries");
  CHECK(Unwrap(table.Range("")).size() == count);
  RequireOk(database.Run("DELETE FROM entries WHERE key = ?", {"hub/00000000000000000001"}));
  CheckError(table.Range("").status(), ErrorCode::kDamaged, "does not match its totals");
}

}  // namespace
}  // namespace braid::testing
