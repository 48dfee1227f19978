#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "cli/input/byte_source.h"

namespace braid::cli {

// A window on the input that knows its line and column. It grows only while its reader asks for more without
// consuming, so readers bound it by refusing an event past the limit.
class TextInput {
 public:
  // LF and CRLF always end a line.
  enum class LoneReturn : bool { kIsData, kEndsLine };

  TextInput(std::unique_ptr<ByteSource> source, LoneReturn lone_return)
      : source_(std::move(source)), lone_return_(lone_return) {}

  // What has been read and not consumed. Its bytes stay where they are until the next ReadMore.
  std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  // Whether text() is all that is left.
  bool ended() const { return ended_; }
  bool exhausted() const { return ended_ && begin_ == end_; }

  // Makes text() longer, or ended() true.
  absl::Status ReadMore();
  void Consume(std::size_t size);
  // Consumes up to the start of the next line, however far that is.
  absl::Status SkipLine();
  // Consumes bytes for as long as they are among `bytes`. Afterwards text() is empty only at the end.
  absl::Status SkipAll(std::string_view bytes);

  // Where the first line end in text() is, looking from `from` on.
  std::size_t FindLineEnd(std::size_t from = 0) const;
  void set_lone_return(LoneReturn lone_return) { lone_return_ = lone_return; }

  // Of the start of text(), from 1. Columns count bytes.
  std::uint64_t line() const { return line_; }
  std::uint64_t column() const { return column_; }
  // How many lines have been consumed, whole or in part.
  std::uint64_t lines_consumed() const { return column_ == 1 ? line_ - 1 : line_; }
  std::optional<double> fraction() const { return source_->fraction(); }

 private:
  std::unique_ptr<ByteSource> source_;
  LoneReturn lone_return_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t column_ = 1;
  bool after_return_ = false;
};

}  // namespace braid::cli
