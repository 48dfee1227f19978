// Makes a table, writes rows, and asks about them:  customer_orders 127.0.0.1:7400 orders
#include <iostream>
#include <vector>

#include "braid/admin.h"
#include "braid/producer.h"
#include "braid/query.h"

namespace {

absl::Status WriteOrders(braid::Producer& producer) {
  // The keys come from the bodies. A row replaces the one with the same customer and date.
  const std::vector<braid::RoutedEvent> orders{{{R"({"customer": "ada", "date": "2026-01-05", "total": 12})"}},
                                               {{R"({"customer": "ada", "date": "2026-01-20", "total": 30})"}},
                                               {{R"({"customer": "ada", "date": "2026-02-02", "total": 7})"}},
                                               {{R"({"customer": "bo", "date": "2026-01-09", "total": 55})"}}};
  for (const braid::SendResult& result : producer.SendAll(orders)) {
    if (!result.ok()) return result.status();
  }
  const braid::SendResult again = producer.Send(orders[0].event, {.condition = braid::RowCondition::Absent()});
  if (braid::CodeOf(again.status()) == braid::ErrorCode::kConflict) std::cout << "that order is already there\n";
  return producer.Delete("ada", "2026-02-02").status();
}

// Changes a row only if nobody else has since it was read.
absl::Status Refund(braid::Producer& producer, const braid::QueryClient& queries) {
  const absl::StatusOr<std::optional<braid::Row>> found = queries.Get("ada", "2026-01-05");
  if (!found.ok()) return found.status();
  const std::optional<braid::Row>& row = *found;
  if (!row) return absl::NotFoundError("there is no such order");
  const braid::Event refunded{R"({"customer": "ada", "date": "2026-01-05", "total": 0})"};
  return producer.Send(refunded, {.condition = braid::RowCondition::AtSequence(row->sequence)}).status();
}

absl::Status Run(const braid::ConnectionOptions& connection, const std::string& hub) {
  const absl::StatusOr<braid::Admin> admin = braid::Admin::Connect(connection);
  if (!admin.ok()) return admin.status();
  const braid::KeySchema schema{.key_paths = {"/customer"}, .table = true, .sort_key_path = "/date"};
  if (const auto table = admin->CreateHub({.name = hub, .keys = schema}); !table.ok()) return table.status();

  absl::StatusOr<braid::Producer> producer = braid::Producer::Open(hub, {.connection = connection});
  if (!producer.ok()) return producer.status();
  const absl::StatusOr<braid::QueryClient> queries = braid::QueryClient::Open(hub, {.connection = connection});
  if (!queries.ok()) return queries.status();
  if (absl::Status written = WriteOrders(*producer); !written.ok()) return written;
  if (absl::Status refunded = Refund(*producer, *queries); !refunded.ok()) return refunded;

  const braid::KeyQuery newest_first{
      .key = "ada", .sort_keys = braid::SortKeyRange::BeginsWith("2026"), .descending = true};
  return queries->ForEachPage(newest_first, [](const braid::Page& page) {
    for (const braid::ReceivedEvent& order : page.events) std::cout << order.body << '\n';
    return true;
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: customer_orders BROKER NEW_HUB\n";
    return 2;
  }
  const absl::Status status = Run({.broker = argv[1]}, argv[2]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
