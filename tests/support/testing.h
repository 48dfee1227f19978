// What every C++ test includes.
#pragma once

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <cstdint>
#include <string>

// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include "protocol/error.h"

namespace Catch {

template <>
struct StringMaker<absl::Status> {
  // NOLINTNEXTLINE(readability-identifier-naming): Catch2's name.
  static std::string convert(const absl::Status& status) { return status.ok() ? "ok" : braid::MessageOf(status); }
};

template <>
struct StringMaker<braid::ErrorCode> {
  // NOLINTNEXTLINE(readability-identifier-naming): Catch2's name.
  static std::string convert(braid::ErrorCode code) { return std::string(braid::NameOf(code)); }
};

}  // namespace Catch

namespace braid::testing {

// Random for each run, and printed when first used. Set BRAID_TEST_SEED to replay a run.
std::uint32_t Seed();

// Sanitizers make a sweep twenty times slower, so they take a sample of the steps. The plain build takes them all.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr int kSweepStride = 11;
#else
inline constexpr int kSweepStride = 1;
#endif
inline int SweepStart() { return static_cast<int>(Seed() % kSweepStride); }

inline void RequireOk(const absl::Status& status) { REQUIRE(status == absl::OkStatus()); }

// The value, or the test fails with the error.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  RequireOk(result.status());
  return *std::move(result);
}

// Checks that `status` has this code, and these words in its message.
inline void CheckError(const absl::Status& status, ErrorCode code, const std::string& words = "") {
  INFO(MessageOf(status));
  CHECK(CodeOf(status) == code);
  CHECK_THAT(MessageOf(status), Catch::Contains(words));
}

}  // namespace braid::testing
