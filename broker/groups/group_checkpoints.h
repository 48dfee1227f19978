// One group's checkpoints in one hub. No lock or disk.
//
// A commit counts from the moment that it is accepted, so that a partition's next holder starts from it. If it then
// cannot be stored, its checkpoints are taken back.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "broker/catalog/catalog.h"

namespace braid {

class GroupCheckpoints {
 public:
  const Checkpoints& current() const { return current_; }
  bool empty() const { return current_.empty(); }

  // These two are for changes that are stored already.
  void Put(const Checkpoints& changed);
  void Erase(PartitionId partition) { current_.erase(partition); }

  // `commit` grows with each call, and is then given to one of the next two.
  void Accept(std::uint64_t commit, const Checkpoints& changed);
  void Confirm(std::uint64_t commit) { unstored_.erase(commit); }
  void TakeBack(std::uint64_t commit);

 private:
  using Replaced = std::map<PartitionId, std::optional<Checkpoint>>;

  Checkpoints current_;
  std::map<std::uint64_t, Replaced> unstored_;  // By commit.
};

}  // namespace braid
