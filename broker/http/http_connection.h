// Moves the bytes of one HTTP connection. What is answered is decided in http_routes.h.
#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "broker/http/http_context.h"

namespace braid {

// Returns at once. The connection is served on the socket's executor, which must run on one thread at a time, until
// the client leaves or stalls, or the executor's context is destroyed.
void ServeHttp(boost::asio::ip::tcp::socket socket, HttpContext context);

}  // namespace braid
