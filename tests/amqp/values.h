// Random AMQP values and messages.
#pragma once

#include <random>
#include <string>

#include "broker/message/writer.h"

namespace braid::testing {

inline void PutRandomValue(amqp::Writer& writer, std::mt19937& random, int depth) {
  const std::string text(random() % 300, static_cast<char>('a' + random() % 26));
  switch (const unsigned kind = random() % (depth == 0 ? 8 : 10)) {
    case 0:
      return writer.Put(std::nullopt);
    case 1:
      return writer.Put(random() % 2 == 0);
    case 2:
      return writer.Put(static_cast<std::int32_t>(random()));
    case 3:
      return writer.Put(std::uint64_t{random()} << 32);
    case 4:
      return writer.Put(Timestamp(Duration(random())));
    case 5:
      return writer.Put(text);
    case 6:
      return writer.Put(amqp::Binary{text + (random() % 2 == 0 ? "\xff" : "")});
    case 7:
      return writer.Put(amqp::Symbol{text});
    default:
      const std::size_t begun = writer.BeginCompound(kind == 8 ? amqp::Format::kList32 : amqp::Format::kMap32);
      const std::size_t count = random() % 3 * 2;
      for (std::size_t i = 0; i < count; ++i) PutRandomValue(writer, random, depth - 1);
      writer.EndCompound(begun, count);
  }
}

inline std::string RandomMessage(std::mt19937& random) {
  using amqp::Descriptor;
  std::string message;
  amqp::Writer writer(message);
  const auto maybe_map = [&](Descriptor section) {
    if (random() % 2 == 0) return;
    const std::size_t begun = writer.Describe(section).BeginCompound(amqp::Format::kMap32);
    const std::size_t entries = 1 + random() % 4;
    for (std::size_t i = 0; i < entries; ++i) {
      writer.Put(std::to_string(i));
      PutRandomValue(writer, random, 1);
    }
    writer.EndCompound(begun, 2 * entries);
  };
  if (random() % 2 == 0) writer.Describe(Descriptor::kHeader).PutList(true, std::uint8_t{7});
  maybe_map(Descriptor::kDeliveryAnnotations);
  maybe_map(Descriptor::kMessageAnnotations);
  if (random() % 2 == 0) writer.Describe(Descriptor::kProperties).PutList(std::uint64_t{random()}, std::nullopt);
  maybe_map(Descriptor::kApplicationProperties);
  const unsigned kind = random() % 3;
  for (std::size_t left = kind == 0 ? 1 : random() % 3; left > 0; --left) {
    if (kind == 0) PutRandomValue(writer.Describe(Descriptor::kValue), random, 2);
    if (kind == 1) writer.Describe(Descriptor::kData).Put(amqp::Binary{std::string(random() % 400, 'x')});
    if (kind == 2) writer.Describe(Descriptor::kSequence).PutList(std::int64_t{5}, false);
  }
  maybe_map(Descriptor::kFooter);
  return message;
}

inline void Corrupt(std::string& bytes, std::mt19937& random) {
  for (int left = 1 + static_cast<int>(random() % 3); left > 0 && !bytes.empty(); --left) {
    bytes[random() % bytes.size()] = static_cast<char>(random());
  }
}

}  // namespace braid::testing
