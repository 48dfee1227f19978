#include "cli/shell/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/cord.h>
#include <absl/strings/str_replace.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "cli/shell/json_text.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

constexpr const char* kClosedPipeMark = "braid/closed-pipe";
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<bool>& StatusLineShown() {
  static std::atomic<bool> shown = false;
  return shown;
}

absl::Status MarkedAsClosedPipe(absl::Status status) {
  status.SetPayload(kClosedPipeMark, absl::Cord());
  return status;
}

absl::Status CannotPrint(int error) {
  if (error != EPIPE) return Error(ErrorCode::kCancelled, "standard output is cut short: {}", SystemMessage(error));
  return MarkedAsClosedPipe(Error(ErrorCode::kCancelled, "standard output is cut short: its reader closed the pipe"));
}

}  // namespace

int WriteFully(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = ::write(descriptor, text.data(), text.size());
    if (size >= 0) {
      text.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

absl::Status Print(std::string_view text) {
  const int error = WriteFully(STDOUT_FILENO, text);
  return error == 0 ? absl::OkStatus() : CannotPrint(error);
}

absl::Status CheckOutputIsRead() {
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0 ? CannotPrint(EPIPE) : absl::OkStatus();
}

absl::Status PrintJson(const json::object& object) { return Print(AsJsonText(object) + "\n"); }

absl::Status AsReport(const absl::Status& printed) {
  if (printed.ok()) return printed;
  const absl::Status status = Error(ErrorCode::kCancelled, "the work is done, but {}", MessageOf(printed));
  return IsClosedPipe(printed) ? MarkedAsClosedPipe(status) : status;
}

absl::Status PrintReport(bool as_json, const json::object& object, std::string_view text) {
  return AsReport(as_json ? PrintJson(object) : Print(text));
}

bool IsClosedPipe(const absl::Status& status) { return status.GetPayload(kClosedPipeMark).has_value(); }

void Say(std::string_view message) {
  const std::string_view erase = StatusLineShown().exchange(false) ? kEraseLine : "";
  WriteToStandardError(fmt::format("{}braid: {}\n", erase, Printable(message)));
}

void ShowStatusLine(std::string_view text) {
  const bool was_shown = StatusLineShown().exchange(!text.empty());
  if (was_shown || !text.empty()) WriteToStandardError(fmt::format("{}{}", kEraseLine, text));
}

void WriteToStandardError(std::string_view text) { WriteFully(STDERR_FILENO, text); }

std::string FormatCount(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", FormatCount(count / 1000), count % 1000);
}

std::string Counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

std::string FormatRate(double rate) {
  return rate > 0 && rate < 10 ? fmt::format("{:.1f}/s", rate) : FormatCount(std::llround(rate)) + "/s";
}

std::string FormatByteRate(double rate) { return FormatMeasuredSize(std::llround(rate)) + "/s"; }
std::string FormatPercent(double share) { return fmt::format("{:.1f}%", share * 100); }

std::string ShellWord(std::string_view word) {
  const auto plain = [](char letter) {
    return absl::ascii_isalnum(letter) || std::string_view("-_./:").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return "'" + absl::StrReplaceAll(std::string(word), {{"'", "'\\''"}}) + "'";
}

std::string SystemMessage(int error) { return std::generic_category().message(error); }

}  // namespace braid::cli
