#include "broker/http/http_connection.h"

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "broker/http/http_routes.h"
#include "protocol/error.h"

namespace braid {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

using BeastParser = http::request_parser<http::string_body>;
using BeastRequest = http::request<http::string_body>;
using BeastResponse = http::response<http::string_body>;

constexpr std::size_t kHttpReadBytes = 4 * kKiB;
constexpr Duration kLingerMax = std::chrono::seconds(2);
constexpr auto kAwaitOutcome = asio::as_tuple(asio::use_awaitable);

HttpRequest FromBeast(BeastRequest message) {
  HttpRequest request{.method = message.method_string(), .target = message.target(), .body = std::move(message.body())};
  for (const auto& field : message) request.headers.push_back({field.name_string(), field.value()});
  return request;
}

BeastResponse ToBeast(HttpReply reply) {
  BeastResponse response;
  response.result(static_cast<unsigned>(reply.status));
  for (const HttpHeader& header : reply.headers) response.insert(header.name, header.value);
  response.body() = std::move(reply.body);
  response.prepare_payload();
  return response;
}

BeastResponse RespondTo(BeastRequest request, const HttpContext& context) {
  const unsigned version = request.version();
  const bool keep_alive = request.keep_alive();
  const bool head = request.method() == http::verb::head;
  const bool lacks_host = version >= 11 && request.count(http::field::host) == 0;
  BeastResponse response = ToBeast(lacks_host ? ErrorReply(HttpStatus::kBadRequest, "the request has no Host header")
                                              : AnswerHttp(FromBeast(std::move(request)), context));
  response.version(version);
  response.keep_alive(keep_alive);
  if (head) response.body().clear();
  return response;
}

// Not http::async_read, whose header limit forgets the headers that earlier reads have delivered.
asio::awaitable<beast::error_code> ReadRequest(beast::tcp_stream* stream, beast::flat_buffer* buffer,
                                               BeastParser* parser) {
  std::size_t header_bytes = 0;
  while (!parser->is_done()) {
    const bool in_header = !parser->is_header_done();
    beast::error_code error = http::error::need_more;
    const std::size_t used = buffer->size() == 0 ? 0 : parser->put(buffer->data(), error);
    buffer->consume(used);
    if (in_header) header_bytes += used;
    if (header_bytes > kHttpHeaderBytesMax) co_return http::error::header_limit;
    if (!error) continue;
    if (error != http::error::need_more) co_return error;
    if (buffer->size() >= kHttpHeaderBytesMax) co_return http::error::header_limit;
    const auto [read_error, size] = co_await stream->async_read_some(buffer->prepare(kHttpReadBytes), kAwaitOutcome);
    if (read_error) co_return read_error;
    buffer->commit(size);
  }
  co_return beast::error_code();
}

// Whether a read failed because of what the client sent, rather than because it left or stalled.
bool IsBadRequest(const beast::error_code& error) {
  return error.category() == http::make_error_code(http::error::bad_method).category();
}

HttpReply ExplainBadRequest(const beast::error_code& error) {
  if (error == http::error::header_limit) {
    return ErrorReply(HttpStatus::kHeadersTooLarge,
                      fmt::format("the headers are over the limit of {}", FormatSize(kHttpHeaderBytesMax)));
  }
  if (error == http::error::body_limit) {
    return ErrorReply(HttpStatus::kContentTooLarge,
                      fmt::format("the body is over the limit of {}", FormatSize(kHttpBodyBytesMax)));
  }
  return ErrorReply(HttpStatus::kBadRequest, fmt::format("this port speaks HTTP/1.1: {}", error.message()));
}

// Closing with bytes unread resets the connection, which can destroy the reply before the client has seen it.
asio::awaitable<void> Linger(beast::tcp_stream* stream, Duration time) {
  beast::error_code ignored;
  std::ignore = stream->socket().shutdown(asio::socket_base::shutdown_send, ignored);
  stream->expires_after(time);
  std::vector<char> discarded(kHttpReadBytes);
  for (;;) {
    const auto [error, size] = co_await stream->async_read_some(asio::buffer(discarded), kAwaitOutcome);
    if (error) co_return;
  }
}

asio::awaitable<void> ServeHttpRequests(asio::ip::tcp::socket socket, HttpContext context) {
  beast::tcp_stream stream(std::move(socket));
  beast::flat_buffer buffer;
  for (bool more = true; more;) {
    BeastParser parser;
    parser.header_limit(kHttpHeaderBytesMax);
    parser.body_limit(kHttpBodyBytesMax);
    stream.expires_after(context.stall_timeout);
    const beast::error_code read_error = co_await ReadRequest(&stream, &buffer, &parser);
    if (read_error && !IsBadRequest(read_error)) co_return;

    BeastResponse response = read_error ? ToBeast(ExplainBadRequest(read_error)) : RespondTo(parser.release(), context);
    if (read_error) response.keep_alive(false);
    more = response.keep_alive();
    stream.expires_after(context.stall_timeout);
    const auto [write_error, written] = co_await http::async_write(stream, response, kAwaitOutcome);
    if (write_error) co_return;
  }
  co_await Linger(&stream, std::min(kLingerMax, context.stall_timeout));
}

}  // namespace

void ServeHttp(asio::ip::tcp::socket socket, HttpContext context) {
  const auto executor = socket.get_executor();
  asio::co_spawn(executor, ServeHttpRequests(std::move(socket), std::move(context)), asio::detached);
}

}  // namespace braid
