#include "broker/log/overlay_disk.h"

#include <algorithm>
#include <cstdio>

#include "protocol/error.h"

namespace braid {
namespace {

constexpr std::size_t kOverlayPageBytes = 4096;

std::pair<std::string, std::string> SplitOverlayPath(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {"", path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

absl::Status CannotRead(const std::string& path, int error = errno) {
  return Error(ErrorCode::kStorageFailed, "cannot read {}: {}", path, std::generic_category().message(error));
}

}  // namespace

class OverlayDisk::OverlayFile final : public File {
 public:
  OverlayFile(Node& node, Reader read_base) : node_(node), read_base_(std::move(read_base)) {}

  absl::StatusOr<std::size_t> Read(std::uint64_t position, std::span<char> into) override {
    into = into.first(std::min<std::uint64_t>(into.size(), node_.change.size - std::min(position, node_.change.size)));
    std::size_t read = 0;
    if (position < node_.base_bytes) {
      BRAID_ASSIGN_OR_RETURN(
          read, read_base_(position, into.first(std::min<std::uint64_t>(into.size(), node_.base_bytes - position))));
    }
    std::ranges::fill(into.subspan(read), '\0');
    for (auto page = node_.pages.lower_bound(position - position % kOverlayPageBytes);
         page != node_.pages.end() && page->first < position + into.size(); ++page) {
      const std::uint64_t from = std::max(position, page->first);
      page->second.copy(into.data() + (from - position), position + into.size() - from, from - page->first);
    }
    return into.size();
  }

  bool ReadIfCached(std::uint64_t /*position*/, std::span<char> /*into*/) override { return false; }

  absl::Status Write(std::uint64_t position, std::span<const std::string_view> pieces) override {
    for (std::string_view piece : pieces) {
      while (!piece.empty()) {
        const std::string_view part = piece.substr(0, kOverlayPageBytes - position % kOverlayPageBytes);
        BRAID_RETURN_IF_ERROR(WriteInPage(position, part));
        position += part.size();
        piece.remove_prefix(part.size());
      }
    }
    return absl::OkStatus();
  }

  void StartSync(std::uint64_t /*position*/, std::uint64_t /*size*/) override {}
  absl::Status Sync() override { return absl::OkStatus(); }

  absl::Status Truncate(std::uint64_t size) override {
    if (size < node_.change.size) node_.change.truncated_at = size;
    node_.change.size = size;
    node_.base_bytes = std::min(node_.base_bytes, size);
    node_.pages.erase(node_.pages.lower_bound(size), node_.pages.end());
    if (const auto last = node_.pages.find(size - size % kOverlayPageBytes); last != node_.pages.end()) {
      last->second.resize(size - last->first);
      last->second.resize(kOverlayPageBytes);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::uint64_t> Size() override { return node_.change.size; }

 private:
  absl::Status WriteInPage(std::uint64_t position, std::string_view bytes) {
    const std::size_t offset = position % kOverlayPageBytes;
    std::string page(kOverlayPageBytes, '\0');
    BRAID_ASSIGN_OR_RETURN(const std::size_t size, Read(position - offset, page));
    const std::string_view before = std::string_view(page).substr(offset, size - std::min(size, offset));
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(bytes, before).in1 - bytes.begin());
    if (same == bytes.size()) return absl::OkStatus();
    node_.pages[position - offset] = page.replace(offset, bytes.size(), bytes);
    node_.change.first_written = std::min(node_.change.first_written.value_or(UINT64_MAX), position + same);
    node_.change.size = std::max(node_.change.size, position + bytes.size());
    return absl::OkStatus();
  }

  Node& node_;
  Reader read_base_;
};

absl::StatusOr<OverlayDisk::Folder*> OverlayDisk::FolderAt(const std::string& directory) {
  if (const auto known = folders_.find(directory); known != folders_.end()) return &known->second;
  BRAID_ASSIGN_OR_RETURN(const std::vector<Entry> entries, base_.List(directory));
  Folder& folder = folders_[directory];
  for (const Entry& entry : entries) folder[entry.name] = {{.size = entry.size}, entry.size};
  return &folder;
}

absl::StatusOr<OverlayDisk::Node*> OverlayDisk::NodeAt(const std::string& path, IfMissing if_missing) {
  const auto [directory, name] = SplitOverlayPath(path);
  BRAID_ASSIGN_OR_RETURN(Folder* const folder, FolderAt(directory));
  const auto found = folder->find(name);
  if (found != folder->end() && !found->second.change.removed) return &found->second;
  return if_missing == IfMissing::kFail ? nullptr : &((*folder)[name] = {{.made = true}});
}

OverlayDisk::Change OverlayDisk::ChangeOf(const std::string& path) const {
  const auto [directory, name] = SplitOverlayPath(path);
  const auto folder = folders_.find(directory);
  return folder != folders_.end() && folder->second.contains(name) ? folder->second.at(name).change : Change();
}

absl::StatusOr<std::shared_ptr<File>> OverlayDisk::Open(const std::string& path, IfMissing if_missing) {
  BRAID_ASSIGN_OR_RETURN(Node* const node, NodeAt(path, if_missing));
  if (node == nullptr) return CannotRead(Describe(path), ENOENT);
  Reader read_base;
  if (node->base_bytes > 0) {
    BRAID_ASSIGN_OR_RETURN(read_base, open_(path));
  }
  return std::make_shared<OverlayFile>(*node, std::move(read_base));
}

absl::StatusOr<std::vector<Disk::Entry>> OverlayDisk::List(const std::string& directory) {
  BRAID_ASSIGN_OR_RETURN(const Folder* const folder, FolderAt(directory));
  std::vector<Entry> entries;
  for (const auto& [name, node] : *folder) {
    if (!node.change.removed) entries.push_back({name, node.change.size});
  }
  return entries;
}

absl::Status OverlayDisk::MakeDirectory(const std::string& path) {
  BRAID_ASSIGN_OR_RETURN(const Node* const node, NodeAt(path, IfMissing::kCreate));
  if (node->change.made) folders_.try_emplace(path);
  return absl::OkStatus();
}

absl::Status OverlayDisk::Remove(const std::string& path) {
  BRAID_ASSIGN_OR_RETURN(Node* const node, NodeAt(path, IfMissing::kFail));
  if (node != nullptr) node->change.removed = true;
  return absl::OkStatus();
}

absl::Status OverlayDisk::Rename(const std::string& from, const std::string& /*to*/) {
  return Error(ErrorCode::kUnsupported, "cannot rename {} while only reading it", Describe(from));
}

OverlayDisk::OpenReader ReadOnlyFilesOf(const Disk& posix_disk) {
  return [&posix_disk](const std::string& path) -> absl::StatusOr<OverlayDisk::Reader> {
    const std::string full = posix_disk.Describe(path);
    std::FILE* const opened = std::fopen(full.c_str(), "rbe");
    if (opened == nullptr) return CannotRead(full);
    const std::shared_ptr<std::FILE> file(opened, [](std::FILE* each) { std::ignore = std::fclose(each); });
    return OverlayDisk::Reader(
        [file, full](std::uint64_t position, std::span<char> into) -> absl::StatusOr<std::size_t> {
          if (fseeko(file.get(), static_cast<off_t>(position), SEEK_SET) != 0) return CannotRead(full);
          const std::size_t size = std::fread(into.data(), 1, into.size(), file.get());
          if (std::ferror(file.get()) != 0) return CannotRead(fmt::format("{} at byte {}", full, position + size));
          return size;
        });
  };
}

}  // namespace braid
