// Writing AMQP values. The C++ type of an argument chooses the AMQP type: a std::uint32_t is a uint.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "braid/types.h"
#include "broker/message/codes.h"

namespace braid::amqp {

struct Symbol {
  std::string_view text;
};
struct Binary {
  std::string_view bytes;
};
// One value that is already encoded.
struct Encoded {
  std::string_view bytes;
};

class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  void Put(std::nullopt_t /*null*/) { Begin(Format::kNull); }
  void Put(bool value) { Begin(value ? Format::kTrue : Format::kFalse); }
  void Put(std::uint8_t value);
  void Put(std::uint16_t value);
  void Put(std::uint32_t value);
  void Put(std::uint64_t value);
  void Put(std::int32_t value);
  void Put(std::int64_t value);
  void Put(double value);
  void Put(Timestamp time);  // To the millisecond.
  void Put(std::string_view text) { PutSized(Format::kString8, text); }
  void Put(const char* text) = delete;  // It would be a bool.
  void Put(Symbol symbol) { PutSized(Format::kSymbol8, symbol.text); }
  void Put(Binary binary) { PutSized(Format::kBinary8, binary.bytes); }
  void Put(Encoded value) { out_ += value.bytes; }
  template <typename T>
  void Put(const std::optional<T>& value) {
    value ? Put(*value) : Put(std::nullopt);
  }
  template <typename... T>
  void PutAll(const T&... values) {
    (Put(values), ...);
  }

  // Before the value that it describes.
  Writer& Describe(Descriptor descriptor);
  // Before that many bytes, which the caller sends. `narrow` is kBinary8, kString8 or kSymbol8.
  void PutSize(Format narrow, std::size_t size);
  // `element` is kString32 or kSymbol32.
  void PutArray(Format element, std::span<const std::string> items);

  // `wide` is kList32, kMap32 or kArray32. A map's count is of its keys and values together.
  std::size_t BeginCompound(Format wide);
  void EndCompound(std::size_t begun, std::size_t count);
  // No trailing null is left out, since the Python SDK finds fields by position without looking at the count.
  template <typename... T>
  void PutList(const T&... items) {
    PutCompound(Format::kList32, items...);
  }
  template <typename... T>
  void PutMap(const T&... keys_and_values) {
    PutCompound(Format::kMap32, keys_and_values...);
  }

 private:
  void Begin(Format format) { out_ += static_cast<char>(format); }
  void PutSized(Format narrow, std::string_view bytes);
  template <typename... T>
  void PutCompound(Format wide, const T&... items) {
    const std::size_t begun = BeginCompound(wide);
    PutAll(items...);
    EndCompound(begun, sizeof...(items));
  }

  std::string& out_;
};

}  // namespace braid::amqp
