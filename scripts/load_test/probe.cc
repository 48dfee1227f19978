// Measures what this machine can do with nothing of braid in the way, and prints one number.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMiB = 1024UL * 1024;
constexpr std::size_t kBytesBetweenSyncs = 8 * kMiB;
constexpr std::size_t kSyncedAppendBytes = 4096;
constexpr std::size_t kRoundTripBytes = 64;

constexpr const char* kUsage = R"(usage: braid-probe tcp BYTES BUFFER_BYTES   bytes a second over loopback
       braid-probe append BYTES FILE        bytes a second to a new file, synced every 8 MiB
       braid-probe sync COUNT FILE          median seconds to append 4 KiB and sync
       braid-probe round-trip COUNT         median seconds for 64 bytes to cross loopback and return
)";

template <typename T>
T Must(T result, const char* what) {
  if (result >= 0) return result;
  std::perror(what);
  std::_Exit(1);
}

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// Random, since some disks store zeros for free.
std::vector<char> RandomBytes(std::size_t size) {
  std::vector<char> bytes(size);
  std::ranges::generate(bytes, [random = std::mt19937()]() mutable { return static_cast<char>(random()); });
  return bytes;
}

void WriteAll(int descriptor, std::span<const char> bytes) {
  while (!bytes.empty()) bytes = bytes.subspan(Must(::write(descriptor, bytes.data(), bytes.size()), "write"));
}

// Returns false at the end of the stream.
bool ReadAll(int descriptor, std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t size = Must(::read(descriptor, bytes.data(), bytes.size()), "read");
    if (size == 0) return false;
    bytes = bytes.subspan(size);
  }
  return true;
}

std::pair<int, int> ConnectOverLoopback() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = Must(::socket(AF_INET, SOCK_STREAM, 0), "socket");
  Must(::bind(listener, generic, size), "bind");
  Must(::listen(listener, 1), "listen");
  Must(::getsockname(listener, generic, &size), "getsockname");
  const int client = Must(::socket(AF_INET, SOCK_STREAM, 0), "socket");
  Must(::connect(client, generic, size), "connect");
  const int server = Must(::accept(listener, nullptr, nullptr), "accept");
  const int on = 1;
  for (const int end : {client, server})
    Must(::setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return {client, server};
}

// Unlinked at once, so that nothing is left however the probe ends.
int OpenNewFile(const std::string& path) {
  const int file = Must(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600), path.c_str());
  Must(::unlink(path.c_str()), "unlink");
  return file;
}

template <typename Step>
double MedianSeconds(std::size_t count, Step step) {
  std::vector<double> times(count);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    step();
    time = SecondsSince(start);
  }
  std::ranges::sort(times);
  return times[count / 2];
}

double TcpBandwidth(std::size_t bytes, std::size_t buffer_bytes) {
  const auto [client, server] = ConnectOverLoopback();
  const std::vector<char> out = RandomBytes(buffer_bytes);
  std::vector<char> in(buffer_bytes);
  const Clock::time_point start = Clock::now();
  std::thread reader([&in, socket = server] {
    while (ReadAll(socket, in)) {
    }
  });
  std::size_t sent = 0;
  for (; sent < bytes; sent += out.size()) WriteAll(client, out);
  Must(::shutdown(client, SHUT_WR), "shutdown");
  reader.join();
  return static_cast<double>(sent) / SecondsSince(start);
}

double AppendBandwidth(std::size_t bytes, const std::string& path) {
  const int file = OpenNewFile(path);
  const std::vector<char> block = RandomBytes(kMiB);
  const Clock::time_point start = Clock::now();
  std::size_t written = 0;
  for (; written < bytes; written += kBytesBetweenSyncs) {
    for (std::size_t i = 0; i < kBytesBetweenSyncs / kMiB; ++i) WriteAll(file, block);
    Must(::fdatasync(file), "fdatasync");
  }
  return static_cast<double>(written) / SecondsSince(start);
}

double SyncedAppendTime(std::size_t count, const std::string& path) {
  const int file = OpenNewFile(path);
  const std::vector<char> block = RandomBytes(kSyncedAppendBytes);
  return MedianSeconds(count, [&] {
    WriteAll(file, block);
    Must(::fdatasync(file), "fdatasync");
  });
}

double RoundTripTime(std::size_t count) {
  const auto [client, server] = ConnectOverLoopback();
  std::thread echo([socket = server] {
    for (std::vector<char> message(kRoundTripBytes); ReadAll(socket, message);) WriteAll(socket, message);
  });
  std::vector<char> message(kRoundTripBytes);
  const double time = MedianSeconds(count, [&message, socket = client] {
    WriteAll(socket, message);
    ReadAll(socket, message);
  });
  Must(::shutdown(client, SHUT_WR), "shutdown");
  echo.join();
  return time;
}

std::size_t NumberIn(const std::string& word) { return std::strtoull(word.c_str(), nullptr, 10); }

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(3);
  const std::size_t amount = NumberIn(words[1]);
  const std::string probe = amount == 0 ? "" : words[0];
  if (probe == "tcp" && NumberIn(words[2]) != 0) {
    std::cout << TcpBandwidth(amount, NumberIn(words[2])) << '\n';
  } else if (probe == "append") {
    std::cout << AppendBandwidth(amount, words[2]) << '\n';
  } else if (probe == "sync") {
    std::cout << SyncedAppendTime(amount, words[2]) << '\n';
  } else if (probe == "round-trip") {
    std::cout << RoundTripTime(amount) << '\n';
  } else {
    std::cerr << kUsage;
    return 2;
  }
}
