// Laying out new objects.
#pragma once

#include "broker/cluster/bucket/extent_cache.h"

namespace braid {

// One that has this much is never merged with others.
inline constexpr std::size_t kLargeExtentBytes = 512 * kKiB;
// A larger one has an index, so that one record can be read without the rest.
inline constexpr std::size_t kUnindexedExtentBytesMax = 128 * kKiB;

// Where the batch that holds `sequence` starts, by an extent's index. Nothing if none can.
std::optional<std::uint32_t> OffsetByIndex(std::string_view index, Sequence sequence);

// For one thread.
class ObjectDraft {
 public:
  explicit ObjectDraft(ObjectNumbers::Pending id) : id_(std::move(id)) {}

  // `pieces` together are whole stored batches, from `first` or after a gap.
  Extent AddExtent(Sequence first, std::span<const std::string_view> pieces);
  // Adds to `extents` one that has all of the run, whose bytes are `loaded`. If those are none or damaged, it adds the
  // run as it is.
  absl::Status Merge(std::span<const Extent> run, std::span<const absl::StatusOr<Buffer>> loaded,
                     std::vector<Extent>& extents);
  ObjectPart AddPart(std::string_view bytes);
  // Does nothing if it is empty.
  absl::Status Upload(Bucket& bucket) const;
  void Cache(ExtentCache& cache) const;
  // Frees its bytes, and keeps its name from being collected.
  ObjectNumbers::Pending Finish() && { return std::move(id_); }

  ObjectId id() const { return *id_; }
  std::size_t size() const { return size_; }

 private:
  ObjectNumbers::Pending id_;
  std::vector<Buffer> pieces_;
  std::vector<std::pair<Extent, Buffer>> extents_;
  std::uint32_t size_ = 0;
};

// Joins neighbours into extents that retention can still remove a little at a time.
class ExtentLimit {
 public:
  explicit ExtentLimit(const HubSettings& settings);

  // Whether `more` bytes, enqueued until `last`, may join `bytes` whose first part was enqueued until `first`.
  bool Allows(std::size_t bytes, Timestamp first, std::size_t more, Timestamp last) const {
    return bytes + more <= bytes_max_ && std::chrono::floor<Duration>(last - first) <= time_max_;
  }
  // The extents in order, in runs that are each to become one. A large one is alone.
  std::vector<std::span<const Extent>> Runs(std::span<const Extent> extents) const;

 private:
  std::size_t bytes_max_;
  Duration time_max_;
};

}  // namespace braid
