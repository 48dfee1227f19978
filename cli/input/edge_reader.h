// Files and pipes as follow edges: rows of a viewer and an author, in any dialect of CSV, with or without a header.
#pragma once

#include <optional>

#include "braid/feed_types.h"
#include "cli/input/csv_row.h"
#include "cli/input/event_reader.h"
#include "cli/input/text_input.h"

namespace braid::cli {

class EdgeReader {
 public:
  // Of `options`, it heeds the encoding, the line to start from, the delimiter, `no_header` and `no_quotes`.
  static absl::StatusOr<EdgeReader> Open(std::unique_ptr<ByteSource> source, const InputOptions& options);

  // Nothing at the end. A failure gives the cause without the place, and is final.
  absl::StatusOr<std::optional<FollowEdge>> Next();
  // Of the edge that Next gave, or failed on.
  std::uint64_t line() const { return line_; }
  std::optional<double> fraction() const { return input_.fraction(); }

 private:
  struct Columns {
    std::size_t viewer = 0;
    std::size_t author = 1;
    std::size_t count = 2;

    friend bool operator==(const Columns&, const Columns&) = default;
  };

  EdgeReader(std::unique_ptr<ByteSource> source, const CsvOptions& options)
      : input_(std::move(source), TextInput::LoneReturn::kEndsLine), options_(options) {}

  static std::optional<Columns> AsHeader(const CsvRow& row);
  absl::Status FindHeader(std::uint64_t from_line);
  absl::StatusOr<bool> TakeHeader(CsvDialect dialect, std::uint64_t from_line);
  absl::StatusOr<bool> TakeRow();
  absl::StatusOr<FollowEdge> EdgeOfRow() const;

  TextInput input_;
  CsvOptions options_;
  CsvDialect dialect_;
  std::optional<Columns> header_;
  CsvRow row_;
  std::uint64_t line_ = 0;
  bool first_row_ = true;
};

}  // namespace braid::cli
