// Loads and times histories and tables through the SDKs, and bare RocksDB beside them. It checks every answer.
#include <cstdlib>
#include <iostream>

#include "protocol/error.h"
#include "scripts/load_test/history_probe.h"
#include "scripts/load_test/table_probe.h"

namespace braid::probe {
namespace {

constexpr const char* kKeyProbeUsage = R"(usage: braid-key-probe COMMAND, which prints JSON:
  fill BROKER HUB EVENTS KEYS FIRST           sends the events from number FIRST on, and waits for the index
  newest BROKER HUB EVENTS KEYS COUNT SEED    median seconds to query a key's newest 20 events
  scan BROKER HUB EVENTS KEYS SEED            seconds to find them by reading the hub
  indexed BROKER HUB                          waits for the index
  table BROKER HUB WRITES                     upserts and reads, on a table keyed by /key and sorted by /sort
  rocksdb DIRECTORY MEMORY_BYTES WRITES       the same on bare RocksDB)";

absl::StatusOr<std::string> AsProbeOutput(const absl::Status& status) {
  BRAID_RETURN_IF_ERROR(status);
  return "null";
}

absl::StatusOr<std::string> AsProbeOutput(const absl::StatusOr<double>& seconds) {
  BRAID_RETURN_IF_ERROR(seconds.status());
  return fmt::to_string(*seconds);
}

absl::StatusOr<std::string> ProbeRows(absl::StatusOr<std::unique_ptr<RowStore>> store, std::size_t writes) {
  BRAID_RETURN_IF_ERROR(store.status());
  BRAID_ASSIGN_OR_RETURN(const RowFigures figures, MeasureRows(**store, writes));
  return fmt::format(R"({{"upserts":{},"reads":{},"one_read":{}}})", figures.upserts_per_second,
                     figures.batched_reads_per_second, figures.one_read_seconds);
}

absl::StatusOr<std::string> RunKeyProbe(std::vector<std::string> words) {
  words.resize(7);
  const auto number = [&](std::size_t index) { return std::strtoull(words[index].c_str(), nullptr, 10); };
  const std::string& command = words[0];
  const ProbedHub hub{{.broker = words[1]}, words[2]};
  const NumberedStream stream{hub, number(3), number(4)};
  if (command == "indexed" && !hub.name.empty()) return AsProbeOutput(AwaitIndex(hub));
  if (command == "table" && number(3) > 0) return ProbeRows(OpenTableRows(hub), number(3));
  if (command == "rocksdb" && number(3) > 0) return ProbeRows(OpenRocksDbRows(words[1], number(2)), number(3));
  if (stream.keys > 0 && stream.keys <= stream.events) {
    if (command == "fill") return AsProbeOutput(FillStream(stream, number(5)));
    if (command == "newest" && number(5) > 0) return AsProbeOutput(MedianQuerySeconds(stream, number(5), number(6)));
    if (command == "scan") return AsProbeOutput(ScanSeconds(stream, number(5)));
  }
  return Error(ErrorCode::kInvalidArgument, "{}", kKeyProbeUsage);
}

}  // namespace
}  // namespace braid::probe

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> output = braid::probe::RunKeyProbe({argv + 1, argv + argc});
  (output.ok() ? std::cout << *output : std::cerr << braid::MessageOf(output.status())) << '\n';
  return output.ok() ? 0 : 1;
}
