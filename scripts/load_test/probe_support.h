// What the parts of braid-key-probe share.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "braid/connection.h"

namespace braid::probe {

struct ProbedHub {
  ConnectionOptions connection;
  std::string name;
};

// Mixes the bits, and gives no two numbers the same result.
std::uint64_t Scatter(std::uint64_t number);
// 16 characters, in an order that has nothing to do with the numbers'.
std::string KeyNumbered(std::uint64_t number);
// Letters and digits that depend only on `seed`.
void AppendFiller(std::string& text, std::size_t size, std::uint64_t seed);

double MedianOf(std::vector<double> values);
absl::StatusOr<double> SecondsFor(absl::FunctionRef<absl::Status()> work);
// Of `count` calls, each with its number.
absl::StatusOr<double> MedianSecondsFor(std::size_t count, absl::FunctionRef<absl::Status(std::size_t)> work);

// Returns once `indexed` equals `next` in every partition.
absl::Status AwaitIndex(const ProbedHub& hub);

}  // namespace braid::probe
