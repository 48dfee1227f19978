// Loads and times histories, tables and feeds through the SDKs, and bare RocksDB beside them. It checks every answer.
#include <absl/strings/str_split.h>

#include <cstdlib>
#include <iostream>

#include "protocol/error.h"
#include "scripts/load_test/feed_probe.h"
#include "scripts/load_test/history_probe.h"
#include "scripts/load_test/steady_writes.h"
#include "scripts/load_test/table_probe.h"

namespace braid::probe {
namespace {

constexpr const char* kKeyProbeUsage = R"(usage: braid-key-probe COMMAND, which prints JSON:
  fill BROKER HUB EVENTS KEYS FIRST           sends the events from number FIRST on, and waits for the index
  newest BROKER HUB EVENTS KEYS COUNT SEED    median seconds to query a key's newest 20 events
  scan BROKER HUB EVENTS KEYS SEED            seconds to find them by reading the hub
  indexed BROKER HUB                          waits for the index
  steady BROKER HUB EVENTS KEYS               writes until its input ends, and starts a phase at each byte
  posts BROKER FEED COUNT AUTHOR+AUTHOR...    times posts
  homes BROKER FEED VIEWERS RATE MS hot|spread    reads homes at a steady rate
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

absl::StatusOr<std::string> AsProbeOutput(const absl::StatusOr<json::object>& figures) {
  BRAID_RETURN_IF_ERROR(figures.status());
  return json::serialize(*figures);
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
  if (command == "posts" && number(3) > 0) {
    const std::vector<std::string> authors = absl::StrSplit(words[4], '+');
    return AsProbeOutput(MeasurePosts(hub, authors, number(3)));
  }
  if (command == "homes" && number(3) > 1 && number(4) > 0) {
    return AsProbeOutput(MeasureHomes(hub, {number(3), number(4), Duration(number(5)), words[6] == "hot"}));
  }
  if (stream.keys > 0 && stream.keys <= stream.events) {
    if (command == "fill") return AsProbeOutput(FillStream(stream, number(5)));
    if (command == "newest" && number(5) > 0) return AsProbeOutput(MedianQuerySeconds(stream, number(5), number(6)));
    if (command == "steady") return AsProbeOutput(MeasureSteadyWrites(stream));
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
