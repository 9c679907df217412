"""A webhook receiver and an egress proxy, on loopback."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.programs import Server, find_program


class Receiver(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = f"https://localhost:{self.server_port}"
        self.status, self.headers = 200, {}
        #: While this is clear, requests are read and then left hanging.
        self.answering = threading.Event()
        self.answering.set()
        #: (path, headers, body) of each request.
        self.received = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, body):
        """The reply's status and body."""
        return self.status, b""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.received.append(request)
        self.server.answering.wait()
        status, body = self.server.answer(*request)
        with contextlib.suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in {"Content-Length": len(body), **self.server.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Proxy(Server):
    """tinyproxy, which wants a password and lets only loopback's name and number through."""

    PASSWORD = "proxy-hush"

    @property
    def url(self):
        return f"http://hookgate:{self.PASSWORD}@127.0.0.1:{self.port}"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def command(self):
        (self.folder / "allowed").write_text("^localhost$\n^127\\.0\\.0\\.1$\n^127\\.1$\n")
        lines = [f"Port {self.port}", "Listen 127.0.0.1", f"BasicAuth hookgate {self.PASSWORD}"]
        lines += ['LogFile "log"', "LogLevel Connect", 'Filter "allowed"', "FilterDefaultDeny Yes"]
        (self.folder / "conf").write_text("\n".join([*lines, ""]))
        return [find_program("tinyproxy"), "-d", "-c", "conf"]

    def answers(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False
