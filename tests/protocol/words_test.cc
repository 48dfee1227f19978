// Sizes, durations, times, addresses and text, as people write and read them.

#include "protocol/address.h"
#include "protocol/hub_settings.h"
#include "protocol/text.h"
#include "protocol/units.h"
#include "tests/support/testing.h"

namespace braid::testing {
namespace {

TEST_CASE("sizes") {
  CHECK(Unwrap(ParseSize("512KB")) == 512'000);
  CHECK(Unwrap(ParseSize("64MiB")) == 64 * kMiB);
  CHECK(Unwrap(ParseSize("1.5 gb")) == 1'500'000'000);
  CHECK(Unwrap(ParseSize("17")) == 17);
  for (const char* bad : {"", "-1", "1,5GB", "MB", "1.2.3MB", "10 bananas", "1e3", "5MB5", "9999999999TB"}) {
    CheckError(ParseSize(bad).status(), ErrorCode::kInvalidArgument, bad);
  }
  CHECK(FormatSize(10'000'000'000) == "10 GB");
  CHECK(FormatSize(2 * kMiB) == "2 MiB");
  CHECK(FormatSize(1'534'567) == "1.5 MB");
  CHECK(FormatSize(999'990) == "1.0 MB");
  CHECK(FormatSize(0) == "0 B");
}

TEST_CASE("a measured size keeps its unit and its decimal when it happens to be round") {
  CHECK(FormatMeasuredSize(124 * kKiB) == "127.0 KB");
  CHECK(FormatMeasuredSize(124'000) == "124.0 KB");
  CHECK(FormatMeasuredSize(2 * kMiB) == "2.1 MB");
  CHECK(FormatMeasuredSize(999) == "999 B");
  CHECK(FormatMeasuredSize(0) == "0 B");
}

TEST_CASE("durations") {
  CHECK(Unwrap(ParseDuration("1h30m")) == std::chrono::minutes(90));
  CHECK(Unwrap(ParseDuration("0.5s")) == Duration(500));
  for (const char* bad : {"", "7", "-1s", "1y", "s", "99999999999999999999d"}) {
    CheckError(ParseDuration(bad).status(), ErrorCode::kInvalidArgument, bad);
  }
  CHECK_FALSE(Unwrap(ParseRetention("none")).has_value());
  rc::prop("round trip", [](std::uint32_t count) {
    const Duration duration(std::int64_t{count} * *rc::gen::element(1, 500));
    RC_ASSERT(ParseDuration(FormatDuration(duration))->count() == duration.count());
  });
}

TEST_CASE("times") {
  CHECK(FormatTime(Unwrap(ParseTime("2026-01-31T10:30:00.25+01:00"))) == "2026-01-31T09:30:00.250000Z");
  CHECK(FormatTime(Unwrap(ParseTime("2024-02-29"))) == "2024-02-29T00:00:00.000000Z");
  for (const char* bad : {"2026-01-31T10:30:00", "01/02/2026", "2026-02-30", "infinite-future", "1969-12-31"}) {
    CheckError(ParseTime(bad).status(), ErrorCode::kInvalidArgument, bad);
  }
}

TEST_CASE("addresses") {
  CHECK(FormatAddress(Unwrap(ParseAddress("localhost", 7400))) == "localhost:7400");
  CHECK(Unwrap(ParseAddress("[::1]:80", 7400)) == Address{"::1", 80});
  for (const char* bad : {"", ":1", "a:", "a:65536", "[::1", "::1", "http://a:1", "a b"}) {
    CheckError(ParseAddress(bad, 7400).status(), ErrorCode::kInvalidArgument, "not an address");
  }
}

TEST_CASE("printable text is UTF-8 with nothing that a terminal would obey") {
  CHECK(Printable("é\x1b[0m\n\xff\xc2\x9b😀") == "é\\x1b[0m\\n\\xff\\xc2\\x9b😀");
  for (const char* bad : {"\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "12345678\xe4\xb8"}) CHECK_FALSE(IsUtf8(bad));
  rc::prop("any bytes", [](const std::string& bytes) {
    const std::string shown = Printable(bytes);
    RC_ASSERT(IsUtf8(shown));
    RC_ASSERT(Printable(shown) == shown);
  });
}

TEST_CASE("a near miss gets a suggestion, and a wild one does not") {
  CheckError(ParseDurability("bufered").status(), ErrorCode::kInvalidArgument, "did you mean 'buffered'?");
  CHECK_THAT(MessageOf(ParseDurability("fast").status()), !Catch::Contains("did you mean"));
}

}  // namespace
}  // namespace braid::testing
