// A client of the AMQP port, bare or over a WebSocket, hears whole frames of sound values.
#include "broker/amqp/connection.h"
#include "broker/message/message.h"
#include "protocol/bytes.h"
#include "protocol/error.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/mending.h"
#include "tests/fuzz/targets.h"

namespace braid::fuzz {
namespace {

// What the binary messages after the upgrade carry.
std::string OutOfWebSocket(std::string_view heard) {
  std::string carried;
  if (!heard.starts_with("HTTP/1.1 101 ")) return carried;
  for (ByteReader reader(heard.substr(heard.find("\r\n\r\n") + 4)); !reader.finished();) {
    const bool binary = reader.Read<std::uint8_t>() == 0x82;
    const auto size = reader.Read<std::uint8_t>();
    const std::string_view payload = reader.Bytes(size == 126 ? reader.Read<std::uint16_t>() : size);
    BRAID_CHECK(reader.ok());
    if (binary) carried += payload;
  }
  return carried;
}

}  // namespace

bool FuzzAmqp(std::string_view input) {
  const Transcript transcript = Converse(ListenerKind::kAmqp, input, kAmqpUncounted);
  if (transcript.said.starts_with('\0')) return false;  // The native protocol, which has its own target.
  const std::string bytes = transcript.said.starts_with('G') ? OutOfWebSocket(transcript.heard) : transcript.heard;
  std::string_view heard = bytes;
  bool transferred = false;
  for (const std::string_view frame : SplitFrames(heard, kAmqpUncounted)) {
    BRAID_CHECK(frame.size() >= 8 && frame.size() <= amqp::kFrameBytesMax);
    std::string_view payload = frame.substr(8);
    if (payload.empty()) continue;
    const amqp::Value performative = amqp::Value::Take(payload).value_or(amqp::Value());
    BRAID_CHECK(performative.is_list() && amqp::CheckValues(performative.encoded()).ok());
    const bool transfer = performative.descriptor() == amqp::Descriptor::kTransfer;
    BRAID_CHECK(transfer || payload.empty());
    transferred = transferred || transfer;
  }
  BRAID_CHECK(heard.empty());
  return transferred;
}

}  // namespace braid::fuzz
