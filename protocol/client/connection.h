// Pipelined requests to a broker, over a link that is made again whenever a request finds it down.
#pragma once

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "braid/connection.h"
#include "protocol/client/backoff.h"
#include "protocol/client/link.h"
#include "protocol/credentials/credentials.h"
#include "protocol/json.h"
#include "protocol/limits.h"

namespace braid::sdk {

// Checked options.
struct Destination {
  static absl::StatusOr<Destination> From(const ConnectionOptions& options);

  ConnectionOptions options;
  Address address;
  Credentials credentials;
  std::shared_ptr<TlsContext> tls;
  std::optional<json::object> owner_of;  // For the hello.
};

// kInvalidArgument, naming the option, unless `value` is from `min` to kDurationMax.
absl::Status CheckDurationOption(std::string_view name, Duration value, Duration min = Duration(1));

// Used from its loop's handlers. No callback runs inside the call that was given it. Attempts to connect are spaced by
// a back-off, so a caller may repeat a request as soon as a lost connection fails it.
class Connection final : private Link::Listener {
 public:
  using Connected = absl::AnyInvocable<void(const absl::Status&)>;
  using Replied = absl::AnyInvocable<void(absl::StatusOr<Buffer>)>;
  using Answered = absl::AnyInvocable<void(absl::StatusOr<json::object>)>;

  Connection(EventLoop& loop, Destination destination);

  // Gives the outcome of the next attempt. Needs !ready().
  void Connect(Connected done);
  // `wait` is how long the broker may hold the request on purpose. A request is sent at most once.
  void Request(FrameType type, OutgoingBytes body, Duration wait, Replied done);
  void Call(std::string_view name, json::object arguments, Duration wait, Answered done);

  // Fails what is under way, as if the link had broken.
  void Drop(const absl::Status& cause);
  // Once the loop has stopped.
  void Close();

  // The rest are for a cluster, in which this one moves on to another node when its own cannot be reached.
  // The connection to try after `failure` on another: to the node that it names, or else this one.
  Connection& After(const absl::Status& failure);
  // As Call(), on whichever node has what it names. All such calls of one connection must name the same thing.
  void CallOwner(std::string_view name, const json::object& arguments, Duration wait, Answered done);
  // Each node in turn, of those that are connected.
  Connection& NextNode();

  bool ready() const { return state_ == State::kReady; }
  // These two are from the last handshake.
  bool clustered() const { return !nodes_.empty(); }
  const Limits& limits() const { return limits_; }

 private:
  enum class State : std::uint8_t { kDown, kPausing, kDialling, kGreeting, kReady };

  struct Pending {
    FrameType type;
    SteadyTime due;
    Replied done;
  };

  void OnConnected() override;
  void OnHeader(const FrameHeader& header) override;
  void OnFrame(Frame frame) override;
  void OnBroken(std::string_view cause) override;

  std::unique_ptr<Connection> Beside(const Address& node) const;
  Connection& To(const std::string& node);
  void WatchDial();
  void AskWitness(const std::string& silent);
  void CallOwnerUntil(SteadyTime deadline, OutgoingBytes body, Duration wait, Answered done);
  void Dial(const Address& address);
  void OnHelloReply(const Frame& frame);
  void Redirect(const absl::Status& refusal);
  void Watch();
  void FailAsStranger();
  void FailAsRefused(const absl::Status& refusal);
  void Fail(const absl::Status& cause);
  void Disconnect(const absl::Status& status);
  void Report(const absl::Status& status);

  EventLoop& loop_;
  Destination destination_;
  Address dialled_;
  std::shared_ptr<Link> link_;
  State state_ = State::kDown;
  Limits limits_;
  Backoff backoff_;
  SteadyTime next_attempt_;
  int redirects_ = 0;
  bool reported_lost_ = false;
  Timer attempt_timer_;
  Timer watch_timer_;
  Duration silence_{};
  std::vector<Connected> awaiting_connection_;
  std::map<std::uint32_t, Pending> pending_;
  std::uint32_t last_request_id_ = 0;

  bool stays_ = false;    // It is one of another's `others_`.
  std::string own_name_;  // These two are from the last handshake.
  std::vector<std::string> nodes_;
  std::size_t failed_dials_ = 0;
  std::size_t turn_ = 0;
  std::map<std::string, std::unique_ptr<Connection>> others_;
  Connection* owner_ = this;
  std::unique_ptr<Connection> witness_;
};

// The body of a control request.
OutgoingBytes EncodeCall(std::string_view name, json::object arguments);

}  // namespace braid::sdk
