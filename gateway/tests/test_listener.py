"""The listener and its access rule, without the service."""

import asyncio
import gzip
import json
import logging
import shutil
import socket
import threading
import tracemalloc
from contextlib import ExitStack, suppress
from http.client import HTTPConnection

import pytest
from aiohttp import web
from playwright.sync_api import sync_playwright

from hil_tests.harness.brokers import REAL_PARTS_REQUIRED
from radiofix_edge.errors import SettingsError
from radiofix_edge.limits import MAX_MESSAGE_BYTES
from radiofix_gateway.tokens import TOKEN_VARIABLE
from radiofix_gateway.web.bodies import read_body
from radiofix_gateway.web.listener import MAX_CONNECTIONS, Listener

TOKEN = "correct+horse/battery="


class Server:
    """Counts the requests that reach `/data`, which gives back what it is sent."""

    def __init__(self, address):
        self.reached = 0
        self._listener = Listener(address)
        self._listener.routes += [
            web.get("/", self._page),
            web.route("*", "/data", self._data),
            web.get("/fault", self._fault),
        ]
        self.url, self.port = self._listener.url, int(self._listener.url.rpartition(":")[2])
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._listener.run())
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[asyncio.wait([self._task])]
        )
        self._thread.start()

    async def _page(self, request):
        headers = {"Content-Security-Policy": ""}  # so that only the other server can stop its requests
        return web.Response(text="<p>page</p>", content_type="text/html", headers=headers)

    async def _data(self, request):
        self.reached += 1
        return web.Response(body=await read_body(request) or b"data")

    async def _fault(self, request):
        raise KeyError("a fault")

    def ask(self, path="/data", body=None, headers=None, source="127.0.0.1"):
        connection = HTTPConnection("127.0.0.1", self.port, source_address=(source, 0))
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def close(self):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        self._loop.close()


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def serve(token="", address="0"):
            monkeypatch.setenv(TOKEN_VARIABLE, token)
            server = Server(address)
            stack.callback(server.close)
            return server

        yield serve


@pytest.mark.parametrize("address", ["0", ":0", "localhost:0", "127.0.0.1:0", "http://127.0.0.1:0/"])
def test_a_bare_port_means_loopback(serve, address):
    server = serve(address=address)

    assert server.url == f"http://127.0.0.1:{server.port}"
    assert server.ask("/data?key=any").body == b"data"


@pytest.mark.parametrize(
    ("address", "token", "cure"),
    [
        ("0.0.0.0:0", "", "needs a token"),
        ("[::]:0", "", "needs a token"),
        ("0", "horse", "16 to 256 letters"),
        ("0", "correct horse battery", "16 to 256 letters"),
        ("localhost", "", "must be HOST:PORT"),
        ("65536", "", "must be HOST:PORT"),
    ],
)
def test_an_unsafe_or_wrong_setting_stops_the_start(serve, address, token, cure):
    with pytest.raises(SettingsError, match=cure) as caught:
        serve(token, address)
    assert "horse" not in str(caught.value)


def test_a_port_in_use_stops_the_start(serve):
    with pytest.raises(SettingsError, match="in use; give a free port"):
        serve(address=str(serve().port))


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/data", {}, 401),
        ("/absent", {}, 401),
        ("/data?key=", {}, 401),
        ("/data?key=%C3%A9", {}, 401),
        (f"/data?key={TOKEN[:-1]}", {}, 401),
        ("/data", {"Authorization": "Bearer wrong"}, 401),
        (f"/data?key={TOKEN}", {}, 200),
        ("/data?key=test", {"Authorization": f"bearer {TOKEN}", "Host": "pi.test"}, 200),
        (f"/data?key={TOKEN}", {"Origin": "http://other.test"}, 403),
    ],
)
def test_a_token_that_is_set_is_needed(serve, path, headers, status):
    server = serve(TOKEN)

    assert server.ask(path, headers=headers).status == status
    assert server.reached == (status == 200)


def test_the_cookie_is_not_the_token_and_is_good_only_from_the_same_address(serve):
    server = serve(TOKEN)

    cookie = server.ask(f"/?key={TOKEN}").headers["Set-Cookie"].partition(";")[0]

    assert "horse" not in cookie
    assert server.ask(headers={"Cookie": cookie}).status == 200
    assert server.ask(headers={"Cookie": cookie}, source="127.0.0.2").status == 401
    assert "Set-Cookie" not in server.ask("/?key=wrong").headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),  # through an ssh tunnel
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),  # a form
    ],
)
def test_without_a_token_only_this_machines_own_pages_may_post(serve, headers, status):
    server = serve()

    response = server.ask(body=b"x", headers=headers)

    assert (response.status, server.reached) == (status, status == 200)
    assert not any(name.lower().startswith("access-control") for name in response.headers)


def test_in_a_browser_a_link_with_the_key_works_and_another_site_gets_nothing(serve):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if REAL_PARTS_REQUIRED else pytest.skip)("Chromium is not installed")
    locked, unlocked, other = serve(TOKEN), serve(), serve()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(other.url)
        with page.expect_navigation():
            page.evaluate("url => { location = url }", f"{locked.url}/?key={TOKEN}")
        assert page.evaluate("fetch('/data', {method: 'POST', body: 'own'}).then(r => r.text())") == "own"

        attempts = """async url => {
            const tries = [{}, {mode: 'no-cors'}, {mode: 'no-cors', method: 'POST', body: 'x'}];
            const requests = tries.map(options => fetch(url, {credentials: 'include', ...options}));
            return (await Promise.allSettled(requests)).map(result => result.status);
        }"""
        for origin in (other.url, f"http://localhost:{other.port}"):
            page.goto(origin)
            for server in (locked, unlocked):
                assert page.evaluate(attempts, f"{server.url}/data") == ["rejected"] * 3
    assert (locked.reached, unlocked.reached) == (1, 0)


def test_bodies_are_bounded_before_and_after_inflating(serve):
    server, gzipped = serve(), {"Content-Encoding": "gzip"}
    largest = bytes(MAX_MESSAGE_BYTES)
    assert server.ask(body=largest).body == largest
    assert server.ask(body=gzip.compress(largest), headers=gzipped).body == largest
    assert server.ask(body=largest + b"x").status == 413
    assert server.ask(body=iter([largest, b"xx"])).status == 413  # chunked, so of unknown length

    bomb = gzip.compress(largest) * 200
    tracemalloc.start()
    status, peak = server.ask(body=bomb, headers=gzipped).status, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 413
    assert peak < 10 * MAX_MESSAGE_BYTES


@pytest.mark.parametrize(
    ("body", "encoding"), [(b"{}", "gzip"), (gzip.compress(b"{}", mtime=0)[:-5], "gzip"), (b"{}", "br")]
)
def test_a_damaged_body_is_a_parse_error(serve, body, encoding):
    response = serve().ask(body=body, headers={"Content-Encoding": encoding})

    assert response.status == 400
    assert json.loads(response.body)["error"]["errors"][0]["reason"] == "parseError"


def test_no_log_line_holds_the_token(serve, caplog):
    caplog.set_level(logging.DEBUG)
    server = serve(TOKEN)

    assert server.ask(f"/fault?key={TOKEN}").status == 500
    assert server.ask(f"/data?key={TOKEN}x").status == 401
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(f"GET /data?key={TOKEN} and a space HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)

    assert "path=/fault" in caplog.text
    assert "horse" not in caplog.text


def test_idle_connections_make_room(serve):
    server = serve()
    with ExitStack() as stack:
        idle = []
        for number in range(MAX_CONNECTIONS + 20):
            idle.append(stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30)))
            if number % 50 == 0:
                server.ask()  # waits until those so far are accepted

        assert [server.ask().status for _ in range(2)] == [200, 200]
        with suppress(ConnectionResetError):
            assert idle[0].recv(1) == b""
