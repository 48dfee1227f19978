#include "broker/groups/receivers.h"

#include <absl/strings/ascii.h>

#include "protocol/error.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"

namespace braid {

class Receivers::TakenSeat final : public Seat {
 public:
  TakenSeat(Receivers& receivers, Place place, std::uint64_t id, std::string title)
      : receivers_(receivers), place_(std::move(place)), id_(id), title_(std::move(title)) {}
  TakenSeat(const TakenSeat&) = delete;
  TakenSeat& operator=(const TakenSeat&) = delete;
  ~TakenSeat() override {
    const std::lock_guard lock(receivers_.mutex_);
    const auto found = receivers_.seated_.find(place_);
    if (found != receivers_.seated_.end() && found->second.erase(id_) != 0 && found->second.empty()) {
      receivers_.seated_.erase(found);
    }
  }

  void Delivered(Sequence /*next*/) override {}

  void Missed(Sequence wanted, Sequence first) override {
    receivers_.warn_(fmt::format("retention removed {} to {} before {} read them", wanted, first - 1, title_));
  }

 private:
  Receivers& receivers_;
  const Place place_;
  const std::uint64_t id_;
  const std::string title_;
};

absl::StatusOr<std::unique_ptr<Receivers::Seat>> Receivers::Admit(const Hub& hub, PartitionId partition,
                                                                  Request request) {
  BRAID_RETURN_IF_ERROR(CheckGroupName(request.group));
  Place place{hub.id(), absl::AsciiStrToLower(request.group), partition};
  std::string title = fmt::format("group {} on partition {} of hub '{}'", Quote(request.group), partition, hub.name());
  const std::lock_guard lock(mutex_);
  std::map<std::uint64_t, Request>& seated = seated_[place];
  if (const auto held = seated.empty() ? std::nullopt : seated.begin()->second.owner_level;
      held > request.owner_level) {
    return Error(ErrorCode::kPartitionLost,
                 "{} is held by a receiver with owner level (epoch) {}; use one at least as high", title, *held);
  }
  if (request.owner_level) {
    for (auto& [id, other] : std::exchange(seated, {})) {
      other.lost(Error(ErrorCode::kPartitionLost, "{} was taken over by receiver {}, with owner level (epoch) {}",
                       title, Quote(request.client), *request.owner_level));
    }
  }
  seated.emplace(++last_id_, std::move(request));
  return std::make_unique<TakenSeat>(*this, std::move(place), last_id_, std::move(title));
}

}  // namespace braid
