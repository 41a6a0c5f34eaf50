"""An HTTP client on loopback."""

import json
from email.message import Message
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def call(port, method, path, body=None, headers=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    try:
        response = build_opener(ProxyHandler({})).open(
            Request(f"http://127.0.0.1:{port}{path}", data, headers or {}, method=method)
        )
    except HTTPError as refusal:
        response = refusal
    with response:
        return Reply(response.status, response.headers, response.read())


def ask(port, body, path="/v1/geolocate?key=test", headers=None):
    """The status and the JSON of the answer."""
    reply = call(port, None, path, body, headers)
    assert reply.headers["Content-Type"] == "application/json"
    return reply.status, reply.json
