// The reader of each format, over input that is already decoded. Others use OpenEventReader.
#pragma once

#include "cli/input/event_reader.h"

namespace braid::cli {

std::unique_ptr<EventReader> OpenLines(std::unique_ptr<ByteSource> source, const InputOptions& options);
absl::StatusOr<std::unique_ptr<EventReader>> OpenJson(std::unique_ptr<ByteSource> source, const InputOptions& options);
absl::StatusOr<std::unique_ptr<EventReader>> OpenCsv(std::unique_ptr<ByteSource> source, const InputOptions& options);

// `what` is "line", "value" or "row".
absl::Status EventTooLarge(std::string_view what, std::size_t event_bytes_max);

}  // namespace braid::cli
