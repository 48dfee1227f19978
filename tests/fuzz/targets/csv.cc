// CSV as events and as follow edges, after a byte of options.
#include "cli/input/edge_reader.h"
#include "tests/fuzz/reading.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {
namespace {

std::vector<FollowEdge> ReadEdges(std::string_view text, const cli::InputOptions& options, std::size_t piece_bytes) {
  auto reader = cli::EdgeReader::Open(std::make_unique<DrippingSource>(text, piece_bytes), options);
  std::vector<FollowEdge> edges;
  while (reader.ok()) {
    const absl::StatusOr<std::optional<FollowEdge>> next = reader->Next();
    if (!next.ok()) return {};
    if (!*next) break;
    edges.push_back(**next);
  }
  return edges;
}

}  // namespace

bool FuzzCsv(std::string_view input) {
  const unsigned how = TakeByte(input);
  cli::InputOptions options{.format = cli::InputFormat::kCsv,
                            .csv = {.no_header = (how & 1) != 0,
                                    .auto_names = (how & 2) != 0,
                                    .allow_ragged = (how & 4) != 0,
                                    .no_quotes = (how & 8) != 0},
                            .event_bytes_max = 512};
  if ((how & 16) != 0) options.csv.delimiter = ';';
  if ((how & 32) != 0) options.csv.keep_totals = (how & 128) != 0;
  if ((how & 64) != 0 && !options.csv.no_header) options.csv.header_line = 2;

  const auto same = [](const FollowEdge& one, const FollowEdge& other) {
    return one.viewer == other.viewer && one.author == other.author;
  };
  const std::vector<FollowEdge> edges = ReadEdges(input, options, SIZE_MAX);
  const std::vector<FollowEdge> dripped = ReadEdges(input, options, 3);
  BRAID_CHECK(!options.csv.delimiter || edges.empty() || dripped.empty() || std::ranges::equal(edges, dripped, same));
  return CheckReader(input, options);
}

}  // namespace braid::fuzz
