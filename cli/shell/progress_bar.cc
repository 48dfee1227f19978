#include "cli/shell/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cli/shell/output.h"

namespace braid::cli {
namespace {

constexpr auto kQuietStart = std::chrono::seconds(1);
constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
constexpr std::size_t kBarCells = 20;

bool TerminalCanRedraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t TerminalColumns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string label, bool wanted, std::string noun)
    : label_(std::move(label)),
      noun_(std::move(noun)),
      enabled_(wanted && TerminalCanRedraw()),
      next_drawing_(started_ + kQuietStart) {}

ProgressBar::~ProgressBar() { Finish(); }

void ProgressBar::Update(std::uint64_t events, std::optional<double> fraction) {
  if (!due()) return;
  const Clock::time_point now = Clock::now();
  next_drawing_ = now + kRedrawInterval;

  const double seconds = std::chrono::duration<double>(now - started_).count();
  const double done = std::clamp(fraction.value_or(0), 0.0, 1.0);
  std::string line = label_;
  if (fraction) {
    const std::string filled(static_cast<std::size_t>(done * kBarCells), '#');
    line += fmt::format(" [{:.<{}}] {:3.0f}%", filled, kBarCells, std::floor(done * 100));
  }
  line += fmt::format(" {}, {}/s", Counted(events, noun_),
                      FormatCount(static_cast<std::uint64_t>(static_cast<double>(events) / seconds)));
  if (done > 0.01) line += fmt::format(", {:.0f}s left", seconds * (1 - done) / done);
  ShowStatusLine(line.substr(0, TerminalColumns() - 1));
}

void ProgressBar::Finish() {
  if (std::exchange(enabled_, false)) ShowStatusLine("");
}

}  // namespace braid::cli
