#include "tests/support/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/testing.h"

namespace braid::testing {
namespace {

std::vector<char*> PointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

void WaitUntil(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("timed out waiting until " << what);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string ReadWholeFile(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

ChildProcess::ChildProcess(std::vector<std::string> arguments, const Environment& environment,
                           const std::filesystem::path& output) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(fmt::format("{}={}", name, value));
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("BRAID_")) variables.emplace_back(*variable);
  }
  const std::vector<char*> argument_pointers = PointersTo(arguments);
  const std::vector<char*> variable_pointers = PointersTo(variables);
  std::FILE* file = std::fopen(output.c_str(), "we");
  REQUIRE(file != nullptr);
  const int descriptor = fileno(file);
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(descriptor, STDOUT_FILENO);
    dup2(descriptor, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execve(argument_pointers.front(), argument_pointers.data(), variable_pointers.data());
    _exit(127);
  }
  std::fclose(file);
  REQUIRE(pid_ > 0);
}

ChildProcess::~ChildProcess() {
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void ChildProcess::Signal(int signal) const {
  REQUIRE(!status_);
  REQUIRE(kill(pid_, signal) == 0);
}

void ChildProcess::Pause() const {
  Signal(SIGSTOP);
  int status = 0;
  REQUIRE(waitpid(pid_, &status, WUNTRACED) == pid_);
  REQUIRE(WIFSTOPPED(status));
}

bool ChildProcess::running() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return !status_;
}

int ChildProcess::Wait() {
  WaitUntil("the process ends", [this] { return !running(); });
  return status_.value_or(0);
}

}  // namespace braid::testing
