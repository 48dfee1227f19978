#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace braid::cli {

// A line on standard error. It appears only on a terminal, once the work has taken a second, and is erased at the end.
// For one thread.
class ProgressBar {
 public:
  // `label` says what is going on, such as "Sending".
  explicit ProgressBar(std::string label, bool wanted = true, std::string noun = "event");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Cheap enough to call for each batch. Without `fraction` (from 0 to 1), it shows only the count and the rate.
  void Update(std::uint64_t events, std::optional<double> fraction = std::nullopt);
  // Whether Update would draw, for a caller whose figures are costly.
  bool due() const { return enabled_ && Clock::now() >= next_drawing_; }
  // Erases the bar for good. Call it before printing a result.
  void Finish();

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::string noun_;
  bool enabled_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point next_drawing_;
};

}  // namespace braid::cli
