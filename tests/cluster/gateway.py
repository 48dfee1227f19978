"""Stands between a node and its real etcd or store, so that a test decides what becomes of each request."""

import contextlib
import http.client
import http.server
import socket
import threading
from dataclasses import dataclass

PASS, BUSY, LOSE_REQUEST, LOSE_REPLY = "pass", "busy", "lose the request", "lose the reply"
SLOW_DOWN = b"<Error><Code>SlowDown</Code></Error>"


@dataclass
class Request:
    method: str
    path: str
    body: bytes


class Relay(http.server.BaseHTTPRequestHandler):
    """One request a connection: a reply ends where the connection does, as a watch's must."""

    def relay(self):
        request = Request(self.command, self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        fate = self.server.judge(request)
        if fate == BUSY:
            self.wfile.write(b"HTTP/1.0 503 Slow Down\r\n\r\n" + SLOW_DOWN)
        if fate in (BUSY, LOSE_REQUEST):
            return
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.ExitStack() as stack:
            upstream = stack.enter_context(contextlib.closing(http.client.HTTPConnection(self.server.target)))
            upstream.request(request.method, request.path, request.body, dict(self.headers))
            if request.path.endswith("/watch"):
                self.server.watches.add(self.connection)
                stack.callback(self.server.watches.discard, self.connection)
            reply = upstream.getresponse()
            if fate == PASS:
                self.wfile.write(f"HTTP/1.0 {reply.status} {reply.reason}\r\n\r\n".encode())
                while piece := reply.read1():
                    self.wfile.write(piece)

    do_GET = do_PUT = do_POST = do_DELETE = relay


class Gateway(http.server.ThreadingHTTPServer):
    """`judge` is given each Request, on a thread of its own, and returns its fate."""

    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target = target
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.judge = lambda request: PASS
        self.watches = set()
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def end_watches(self):
        for connection in list(self.watches):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
