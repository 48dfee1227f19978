#include "broker/control/cluster_routing.h"

#include <utility>

#include "broker/control/call.h"
#include "broker/control/cluster_survey.h"
#include "broker/hub/cluster.h"
#include "protocol/error.h"

namespace braid {
namespace {

// Keeps a client from asking again and again while there is nobody to send it to.
constexpr Duration kNoOwnerPause = std::chrono::milliseconds(50);
constexpr Duration kMovesWaitMax = std::chrono::seconds(3);

class RoutedCall : public std::enable_shared_from_this<RoutedCall> {
 public:
  RoutedCall(const Services& services, std::string_view name, json::object arguments, Caller caller,
             Callback<ControlReply> done)
      : services_(services),
        cluster_(*services.hubs.cluster()),
        name_(name),
        traits_(TraitsOfCall(name)),
        arguments_(std::move(arguments)),
        caller_(std::move(caller)),
        done_(std::move(done)) {}

  void Start() {
    if (!traits_.catches_up) {
      Route();
      return;
    }
    cluster_.CatchUp([self = shared_from_this()](const absl::Status& caught_up) {
      if (caught_up.ok()) {
        self->Route();
      } else if (self->IsDirected()) {
        self->Direct(Owner{.local = false, .node = 0, .address = self->OwnerOfGroup().address}.CheckLocal());
      } else {
        self->done_(
            MakeError({.code = ErrorCode::kUnavailable, .retry_after = std::chrono::seconds(1)}, MessageOf(caught_up)));
      }
    });
  }

 private:
  bool IsDirected() const { return caller_.presence && traits_.place == CallPlace::kMemberOwner; }
  Owner OwnerOfGroup() const { return services_.hubs.ownership().OwnerOf(JsonFields(arguments_).String("group", "")); }

  void Direct(const absl::Status& refusal) {
    const Owner owner = OwnerOfGroup();
    cluster_.After(owner.node == 0 || owner.node == cluster_.self() ? kNoOwnerPause : Duration(),
                   [self = shared_from_this(), refusal] { self->done_(refusal); });
  }

  void RunHere(Callback<ControlReply> done) const {
    RunOwnPart(services_, name_, arguments_, caller_, std::move(done));
  }

  void Route() {
    hub_ = services_.hubs.Lookup(JsonFields(arguments_).String("hub", ""));
    const bool plain_list = name_ == "hub.list" && !JsonFields(arguments_).Boolean("detail", false);
    if (traits_.merge != nullptr && !plain_list) {
      RunEverywhere();
    } else if (hub_ && IsDirected()) {
      const absl::Status local = OwnerOfGroup().CheckLocal();
      local.ok() ? RunHere(std::move(done_)) : Direct(local);
    } else if (hub_ && (traits_.place == CallPlace::kGroupOwner || traits_.place == CallPlace::kMemberOwner)) {
      cluster_.CallOwner([self = shared_from_this()] { return self->OwnerOfGroup(); }, name_, arguments_,
                         std::move(done_));
    } else if (hub_ && traits_.place == CallPlace::kFeedOwner && !hub_->OwnerOf(0).local) {
      cluster_.CallOwner([hub = hub_] { return hub->OwnerOf(0); }, name_, arguments_, std::move(done_));
    } else {
      RunHere(std::move(done_));
    }
  }

  void RunEverywhere() {
    RunHere([self = shared_from_this()](ControlReply own) {
      if (!own.ok()) {
        self->EndOrRepeat(std::move(own));
        return;
      }
      self->cluster_.CallOthers(self->name_, self->arguments_,
                                [self, own = *std::move(own)](std::map<NodeId, ControlReply> others) mutable {
                                  self->EndOrRepeat(self->Merge(std::move(own), std::move(others)));
                                });
    });
  }

  // Waits for partitions or groups that are on their way to another node.
  void EndOrRepeat(ControlReply reply) {
    if (CodeOf(reply.status()) != ErrorCode::kNotOwner) {
      done_(std::move(reply));
    } else if (SteadyClock::now() < began_ + kMovesWaitMax) {
      cluster_.After(std::exchange(pause_, pause_ * 2), [self = shared_from_this()] { self->Start(); });
    } else {
      done_(MakeError({.code = ErrorCode::kUnavailable, .retry_after = std::chrono::seconds(1)},
                      MessageOf(reply.status())));
    }
  }

  ControlReply Merge(json::object own, std::map<NodeId, ControlReply> others) const {
    NodeAnswers nodes{arguments_, *caller_.principal, hub_, cluster_.self()};
    nodes.answers[nodes.self] = std::move(own);
    for (auto& [node, answer] : others) {
      if (answer.ok()) {
        nodes.answers[node] = *std::move(answer);
      } else if (traits_.place == CallPlace::kAllNodes) {
        if (CodeOf(answer.status()) == ErrorCode::kNotOwner) return answer;
        return Error(ErrorCode::kUnavailable, "node {} has not answered: {}", node, MessageOf(answer.status()));
      }
    }
    if (!hub_ && arguments_.contains("hub")) return Error(ErrorCode::kNotOwner, "the hub was made meanwhile");
    if (traits_.place == CallPlace::kAllNodes)
      BRAID_RETURN_IF_ERROR(TakeCoverage(services_.hubs.ownership(), name_, nodes));
    return traits_.merge(nodes);
  }

  const Services& services_;
  Cluster& cluster_;
  const std::string name_;
  const CallTraits traits_;
  const json::object arguments_;
  const Caller caller_;
  const SteadyTime began_ = SteadyClock::now();
  Duration pause_ = kNoOwnerPause;  // It grows, since each try may be a scan.
  Callback<ControlReply> done_;
  std::shared_ptr<Hub> hub_;
};

}  // namespace

void RouteControlCall(const Services& services, std::string_view name, const json::object& arguments, Caller caller,
                      Callback<ControlReply> done) {
  std::make_shared<RoutedCall>(services, name, arguments, std::move(caller), std::move(done))->Start();
}

}  // namespace braid
