"""An HTTP server of one's own on loopback, which plays a webhook, ntfy or Traccar."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hil_tests.harness.processes import wait_for


class Endpoint(ThreadingHTTPServer):
    """It answers with `status`, or hangs while that is None, and keeps the requests that it took."""

    def __init__(self, status=200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address, self.status, self.taken, self.tries = f"127.0.0.1:{self.server_port}", status, [], 0
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def requests(self, count):
        wait_for(lambda: len(self.taken) >= count, lambda: f"{count} requests; {self.taken} came")
        return self.taken

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.status
        self.server.tries += 1
        if status is None:
            self.server.ended.wait()
            return
        if status == 200:
            self.server.taken.append((self.path, body))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
