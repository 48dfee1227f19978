// The live nodes and what each owns, as etcd last said; and what this node is serving of its own part.
//
// A hub's owners are one entry, with a holder for each unit. A feed is one unit, since its one writer reads across
// partitions.
#pragma once

#include <map>
#include <set>
#include <shared_mutex>

#include "broker/catalog/meta_store.h"
#include "broker/cluster/etcd/etcd_session.h"
#include "broker/hub/units.h"

namespace braid {

inline constexpr std::string_view kNodePrefix = "node/";
inline constexpr std::string_view kPhasePrefix = "phase/";  // Why a node is given nothing. It ends with the lease.
inline constexpr std::string_view kDrainPrefix = "drain/";  // It lasts until it is undone.
inline constexpr std::string_view kOwnersPrefix = "owners/";

inline constexpr std::string_view kStarting = "starting";
inline constexpr std::string_view kStopping = "stopping";
inline constexpr std::string_view kCutOff = "cut_off";  // From the bucket.

// Of all that the cluster has in etcd and the bucket, and of the calls between nodes (docs/reference/formats.md).
inline constexpr std::uint8_t kClusterFormat = 1;
inline constexpr std::uint8_t kHoldersFormat = 1;

std::string NodeKey(std::string_view prefix, NodeId node);
bool IsAboutNodes(std::string_view key);
std::string OwnersKey(HubId hub);
std::uint32_t UnitOfGroup(std::string_view name);

struct NodeRecord {
  NodeId id = 0;
  SessionId session = 0;
  std::string instance;  // The same only for a process that had the same data directory, since the machine started.
  std::map<std::string, Address> addresses;  // By listener, and "cluster".
  Timestamp started;

  std::string Encode() const;
  static std::optional<NodeRecord> Decode(std::string_view text);
};

struct Holder {
  NodeId node = 0;
  SessionId session = 0;

  friend bool operator==(const Holder&, const Holder&) = default;
};

std::string EncodeHolders(std::span<const Holder> holders);

struct HubOwners {
  std::vector<Holder> holders;
  std::string encoded;     // Empty if none are stored.
  std::uint64_t hash = 0;  // Of that.
};

struct NodeList {
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, std::string> phases;
  std::set<NodeId> drained;

  bool IsLive(Holder holder) const;
  // Those that may be given work. Drained ones are, if there are no others.
  std::vector<NodeId> Eligible() const;
};

// Safe to call from any thread.
class Directory final : public Ownership {
 public:
  Directory(NodeId self, const EtcdSession& session, Cluster& cluster)
      : self_(self), session_(session), cluster_(cluster) {}

  Owner OwnerOf(HubId hub, PartitionId partition) const override;
  Owner OwnerOf(std::string_view group) const override { return OwnerOf(kGroupsHub, UnitOfGroup(group)); }
  Cluster* cluster() const override { return &cluster_; }

  void Follow(std::span<const MetaChange> changes);
  std::shared_ptr<const NodeList> nodes() const;
  // Never null.
  std::shared_ptr<const HubOwners> OwnersOf(HubId hub) const;
  // Whether this node does what only one of them should: the eligible one with the lowest id.
  bool Leads() const;

  // An epoch of 0 ends the serving.
  void Serve(HubId hub, std::span<const std::uint32_t> units, SessionId session, std::uint64_t epoch);
  std::vector<std::uint32_t> Served(HubId hub) const;
  std::vector<HubId> HubsServed() const;
  // The same at two moments only if this node served just what those owners give it, all the time between. 0 if not
  // now.
  std::uint64_t SettledUnder(HubId hub, std::uint64_t owners_hash) const;

 private:
  struct Serving {
    SessionId session = 0;
    std::map<std::uint32_t, std::uint64_t> epochs;  // By unit.
    std::uint64_t change = 0;
  };
  struct Known {
    std::shared_ptr<const HubOwners> owners;
    std::map<SessionId, std::size_t> counts;
  };

  const NodeId self_;
  const EtcdSession& session_;
  Cluster& cluster_;
  mutable std::shared_mutex mutex_;
  std::shared_ptr<const NodeList> nodes_ = std::make_shared<NodeList>();
  std::map<HubId, Known> owners_;
  std::map<HubId, Serving> served_;
  std::uint64_t changes_ = 0;
};

}  // namespace braid
