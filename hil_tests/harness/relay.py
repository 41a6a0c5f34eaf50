"""A relay between the service and its broker, which can break a connection at a chosen packet."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, broker):
        super().__init__(("127.0.0.1", 0), _Pump)
        self.broker, self.url = broker, f"mqtt://127.0.0.1:{self.server_address[1]}"
        self.break_at = None  # bytes; what next holds them is swallowed, and its connection closed
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Pump(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.broker.port)) as broker:
            while True:
                for side in select.select([client, broker], [], [])[0]:
                    if not (data := side.recv(1 << 16)):
                        return
                    if side is client and relay.break_at and relay.break_at in data:
                        relay.break_at = None
                        return
                    (broker if side is client else client).sendall(data)
