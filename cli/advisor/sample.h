// The events that candidates are tried on.
#pragma once

#include <absl/status/statusor.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "cli/input/event_reader.h"
#include "protocol/units.h"

namespace braid::cli {

// A pipe can be read only once, so its events are kept for a second reading, up to this size.
inline constexpr std::size_t kPipedBytesKeptMax = 64 * kMiB;

class EventSample {
 public:
  // Is given valid JSON.
  using Visit = std::function<absl::Status(std::string_view body)>;

  // `file` is "-" for standard input. `twice` says whether ReadAgain may be wanted.
  static absl::StatusOr<EventSample> Open(std::string file, InputOptions options, bool twice);

  absl::Status CheckKeyPath(const KeyPath& path) const { return reader_->CheckKeyPath(path); }
  // Once only. A failure names the line. Having no events is one.
  absl::Status Read(const Visit& visit);
  bool can_read_again() const { return is_file_ || keeping_; }
  // The same events, even if the file has grown.
  absl::Status ReadAgain(const Visit& visit);

  std::uint64_t events() const { return events_; }
  const std::string& first_event() const { return first_event_; }
  // What messages call the input.
  std::string name() const;

 private:
  EventSample(std::string file, InputOptions options) : file_(std::move(file)), options_(std::move(options)) {}

  absl::Status OpenReader();
  // Returns how many it visited.
  absl::StatusOr<std::uint64_t> VisitUpTo(std::uint64_t most, std::string label, const Visit& visit);
  absl::Status AtPosition(const absl::Status& fault) const;
  void Keep(std::string_view body);

  std::string file_;
  InputOptions options_;
  std::unique_ptr<EventReader> reader_;
  std::uint64_t events_ = 0;
  std::string first_event_;
  bool is_file_ = false;
  bool keeping_ = false;
  std::deque<std::string> kept_;
  std::size_t kept_bytes_ = 0;
};

}  // namespace braid::cli
