// An event for each line that is not blank, with its bytes as they are.
#include "cli/input/readers.h"
#include "cli/input/text_input.h"
#include "protocol/error.h"

namespace braid::cli {
namespace {

class LineReader final : public EventReader {
 public:
  LineReader(std::unique_ptr<ByteSource> source, const InputOptions& options)
      : input_(std::move(source), TextInput::LoneReturn::kIsData),
        from_(options.from),
        bytes_max_(options.event_bytes_max) {}

  absl::StatusOr<std::optional<std::string_view>> Next() override {
    while (!input_.exhausted()) {
      position_ = {input_.line()};
      BRAID_ASSIGN_OR_RETURN(std::string_view line, PeekLine());
      if (position_ < from_) {
        BRAID_RETURN_IF_ERROR(input_.SkipLine());
        continue;
      }
      input_.Consume(line.size() + 1);
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (line.size() > bytes_max_) return EventTooLarge("line", bytes_max_);
      if (line.find_first_not_of(" \t\r") != std::string_view::npos) return line;
    }
    return std::nullopt;
  }

  InputPosition position() const override { return position_; }
  std::uint64_t lines_read() const override { return input_.lines_consumed(); }
  std::optional<double> fraction() const override { return input_.fraction(); }

 private:
  // The next line without its last byte, or enough of it to show that it is too long.
  absl::StatusOr<std::string_view> PeekLine() {
    std::size_t end = input_.FindLineEnd();
    while (end == std::string_view::npos && !input_.ended() && input_.text().size() <= bytes_max_ + 1) {
      const std::size_t searched = input_.text().size();
      BRAID_RETURN_IF_ERROR(input_.ReadMore());
      end = input_.FindLineEnd(searched);
    }
    // An input with no LF in sight has CR for its line ends, if it has any.
    if (end == std::string_view::npos && input_.line() == 1) {
      end = input_.text().find('\r');
      if (end <= bytes_max_) input_.set_lone_return(TextInput::LoneReturn::kEndsLine);
    }
    return input_.text().substr(0, end);
  }

  TextInput input_;
  InputPosition from_;
  std::size_t bytes_max_;
  InputPosition position_;
};

}  // namespace

std::unique_ptr<EventReader> OpenLines(std::unique_ptr<ByteSource> source, const InputOptions& options) {
  return std::make_unique<LineReader>(std::move(source), options);
}

}  // namespace braid::cli
