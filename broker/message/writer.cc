#include "broker/message/writer.h"

#include <bit>

#include "protocol/bytes.h"

namespace braid::amqp {
namespace {

template <typename Number>
void AppendFixed(std::string& out, Format format, Number value) {
  std::array<char, 1 + sizeof value> bytes{static_cast<char>(format)};
  StoreBigEndian(bytes.data() + 1, value);
  out.append(bytes.data(), bytes.size());
}

}  // namespace

void Writer::Put(std::uint8_t value) { AppendFixed(out_, Format::kUbyte, value); }
void Writer::Put(std::uint16_t value) { AppendFixed(out_, Format::kUshort, value); }
void Writer::Put(std::uint32_t value) { AppendFixed(out_, Format::kUint, value); }
void Writer::Put(std::uint64_t value) { AppendFixed(out_, Format::kUlong, value); }
void Writer::Put(std::int32_t value) { AppendFixed(out_, Format::kInt, value); }
void Writer::Put(std::int64_t value) { AppendFixed(out_, Format::kLong, value); }
void Writer::Put(double value) { AppendFixed(out_, Format::kDouble, std::bit_cast<std::uint64_t>(value)); }

void Writer::Put(Timestamp time) {
  AppendFixed(out_, Format::kTimestamp, std::int64_t{std::chrono::floor<Duration>(time.time_since_epoch()).count()});
}

Writer& Writer::Describe(Descriptor descriptor) {
  Begin(Format::kDescribed);
  AppendFixed(out_, Format::kSmallUlong, static_cast<std::uint8_t>(descriptor));
  return *this;
}

void Writer::PutSize(Format narrow, std::size_t size) {
  if (size <= UINT8_MAX) {
    AppendFixed(out_, narrow, static_cast<std::uint8_t>(size));
  } else {
    AppendFixed(out_, static_cast<Format>(static_cast<unsigned>(narrow) | 0x10), static_cast<std::uint32_t>(size));
  }
}

void Writer::PutSized(Format narrow, std::string_view bytes) {
  PutSize(narrow, bytes.size());
  out_ += bytes;
}

void Writer::PutArray(Format element, std::span<const std::string> items) {
  const std::size_t begun = BeginCompound(Format::kArray32);
  Begin(element);
  for (const std::string& item : items) AppendSized(out_, item);
  EndCompound(begun, items.size());
}

std::size_t Writer::BeginCompound(Format wide) {
  AppendFixed(out_, wide, std::uint64_t{0});
  return out_.size();
}

void Writer::EndCompound(std::size_t begun, std::size_t count) {
  StoreBigEndian(out_.data() + begun - 8, static_cast<std::uint32_t>(out_.size() - begun + 4));
  StoreBigEndian(out_.data() + begun - 4, static_cast<std::uint32_t>(count));
}

}  // namespace braid::amqp
