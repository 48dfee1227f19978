#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace braid::testing {

using Environment = std::map<std::string, std::string>;

// Fails the test if `condition` has not held within a minute.
void WaitUntil(const std::string& what, const std::function<bool()>& condition);

std::string ReadWholeFile(const std::filesystem::path& file);

// A program that is killed when this object, or the test program, ends.
class ChildProcess {
 public:
  // Standard output and error go to `output`. Of the test's own BRAID_ variables, none is passed on.
  ChildProcess(std::vector<std::string> arguments, const Environment& environment, const std::filesystem::path& output);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  void Signal(int signal) const;
  // Returns once every thread has stopped.
  void Pause() const;
  bool running();
  // The exit status, or the negative of the signal that ended it.
  int Wait();

 private:
  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace braid::testing
