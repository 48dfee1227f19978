// From the words of a command line to a command's arguments.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/shell/command.h"

namespace braid::cli {

// Checks the words against every rule in `options`. A failure is a UsageError.
absl::StatusOr<Arguments> ParseArguments(const std::vector<Option>& options, const std::vector<std::string>& words);

// The UsageError for a word that looks like an option and is none of `options`.
absl::Status UnknownOption(const std::vector<Option>& options, std::string_view word);

// Whether `name` is the option's own, or another that it accepts.
bool IsCalled(const Option& option, std::string_view name);

}  // namespace braid::cli
