// What the HTTP listener answers: a request in, a reply out.
#pragma once

#include "broker/http/http_context.h"
#include "broker/http/http_message.h"

namespace braid {

// Refuses requests that a web page on another site could have caused, and routes the rest. HEAD is answered as GET is;
// the caller leaves out the body.
HttpReply AnswerHttp(const HttpRequest& request, const HttpContext& context);

}  // namespace braid
