#pragma once

#include <absl/status/status.h>

#include <functional>
#include <string>
#include <string_view>

namespace braid::cli {

// A file that exists, whole, only while a broker accepts connections. The broker holds a lock on it, which is how a
// file left by a crash is told from that of a broker that still runs.
class ReadyFile {
 public:
  explicit ReadyFile(std::string path) : path_(std::move(path)) {}
  ReadyFile(const ReadyFile&) = delete;
  ReadyFile& operator=(const ReadyFile&) = delete;
  ~ReadyFile() { Withdraw(); }

  absl::Status RemoveIfStale();
  // `announce` runs once the text is written, and before the file appears. A `secret` one is for its owner alone.
  absl::Status Publish(std::string_view text, bool secret, const std::function<absl::Status()>& announce);
  // Removes what Publish wrote, unless another broker has replaced it.
  void Withdraw();

 private:
  absl::Status Failure(std::string_view action) const;

  std::string path_;
  int descriptor_ = -1;
};

}  // namespace braid::cli
