// Blocking HTTP requests to etcd and to the object store, over connections that are kept.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "broker/cluster/cluster_options.h"

namespace braid {

struct WebRequest {
  const char* method = "GET";
  std::string url;
  std::vector<std::string> headers;
  std::vector<std::string_view> body;
  Duration time_max{};  // 0 for none.
  // It is given up when nothing has moved for this long. Asked again and again, so it may change its mind.
  std::function<Duration()> silence_max;
  // If set, it is given the reply's body as that arrives, and ends the request by returning false.
  std::function<bool(std::string_view)> stream;
  bool* sent = nullptr;  // Set to true if any of it may have left this machine.
};

struct WebReply {
  long status = 0;
  std::string body;
};

// Safe to call from any thread.
class WebClient {
 public:
  struct Options {
    std::string_view section;  // Of the configuration, for messages.
    ClientTlsFiles tls;
    bool direct = false;  // Whether to ignore the proxy variables.
    std::string signing;  // "aws:amz:REGION:s3", to sign with `user` and `secret`.
    std::string user;
    std::string secret;
  };

  explicit WebClient(Options options);
  WebClient(const WebClient&) = delete;
  WebClient& operator=(const WebClient&) = delete;
  ~WebClient();

  // Any reply is a success. kInvalidArgument if the fault is in a certificate, and otherwise kUnavailable.
  absl::StatusOr<WebReply> Send(const WebRequest& request);
  // Ends the requests under way within a second, and all later ones at once.
  void Interrupt() { interrupted_ = true; }
  bool interrupted() const { return interrupted_; }

 private:
  void* TakeHandle();

  const Options options_;
  std::atomic<bool> interrupted_ = false;
  std::mutex mutex_;
  std::vector<void*> idle_;
};

}  // namespace braid
