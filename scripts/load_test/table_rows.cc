// Rows in one of braid's tables, through the SDKs.
#include "braid/producer.h"
#include "braid/query.h"
#include "protocol/error.h"
#include "scripts/load_test/table_probe.h"

namespace braid::probe {
namespace {

class TableRows final : public RowStore {
 public:
  TableRows(ProbedHub table, Producer producer, QueryClient client)
      : table_(std::move(table)), producer_(std::move(producer)), client_(std::move(client)) {}

  absl::Status Write(std::span<const ProbeRow> rows) override {
    std::vector<RoutedEvent> events;
    events.reserve(rows.size());
    for (const ProbeRow& row : rows) events.push_back({.event = {.body = row.body}});
    for (const SendResult& result : producer_.SendAll(events)) BRAID_RETURN_IF_ERROR(result.status());
    return absl::OkStatus();
  }

  absl::Status FinishWrites() override { return AwaitIndex(table_); }

  absl::Status CheckMany(std::span<const ProbeRow> rows) override {
    std::vector<KeyQuery> queries;
    queries.reserve(rows.size());
    for (const ProbeRow& row : rows) {
      queries.push_back({.key = row.key, .sort_keys = SortKeyRange::Equal(row.sort_key), .limit = 1});
    }
    const std::vector<absl::StatusOr<Page>> pages = client_.QueryAll(queries);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      BRAID_RETURN_IF_ERROR(pages[i].status());
      BRAID_RETURN_IF_ERROR(CheckBody(rows[i], pages[i]->events.empty() ? "" : pages[i]->events[0].body));
    }
    return absl::OkStatus();
  }

  absl::Status CheckOne(const ProbeRow& row) override {
    BRAID_ASSIGN_OR_RETURN(const std::optional<Row> found, client_.Get(row.key, row.sort_key));
    return CheckBody(row, found ? found->body : "");
  }

 private:
  ProbedHub table_;
  Producer producer_;
  QueryClient client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowStore>> OpenTableRows(const ProbedHub& table) {
  BRAID_ASSIGN_OR_RETURN(Producer producer, Producer::Open(table.name, {.connection = table.connection}));
  BRAID_ASSIGN_OR_RETURN(QueryClient client, QueryClient::Open(table.name, {.connection = table.connection}));
  return std::make_unique<TableRows>(table, std::move(producer), std::move(client));
}

}  // namespace braid::probe
