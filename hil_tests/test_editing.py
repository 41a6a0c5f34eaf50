"""The routes that change a site: who may use them, and what they refuse."""

import json
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from hil_tests.harness import care_home
from hil_tests.harness.brokers import free_port
from hil_tests.harness.phone import call
from hil_tests.harness.processes import wait_for
from hil_tests.harness.screen import start
from hil_tests.harness.traffic import frame
from hil_tests.harness.yard import crossings, stay, write_zones
from radiofix_edge.frame import Truth
from radiofix_gateway.survey.store import SurveyStore

VIEWER, ADMIN = "correct-horse-battery", "staple-and-another-horse"
MARK = {"device": "tag", "x": 1.5, "y": 2, "floor": "1", "seconds": 60}
EDITS = [
    ("PUT", "/zones.geojson", {"type": "FeatureCollection", "features": []}),
    ("POST", "/marks", MARK),
    ("PUT", "/map/receivers", {"receiver": "west", "place": {"x": 1, "y": 1}}),
    ("PUT", "/map/names", {"device": "tag", "name": "cart"}),
    ("PUT", "/map/legs", {"device": "tag"}),
    ("DELETE", "/map/plans", None),
    ("GET", "/map/heard", None),
    ("GET", "/map/coverage", None),
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


@pytest.mark.parametrize(
    ("tokens", "statuses"),
    [
        ({}, {None: 200}),
        ({"": VIEWER}, {None: 401, VIEWER: 403}),
        ({"ADMIN_": ADMIN}, {None: 401, VIEWER: 401, ADMIN: 200}),
        ({"": VIEWER, "ADMIN_": ADMIN}, {None: 401, VIEWER: 403, ADMIN: 200}),
    ],
)
def test_editing_takes_the_admin_token_once_there_is_any_token(rig, tokens, statuses):
    env = {f"RADIOFIX_HTTP_{kind}TOKEN": token for kind, token in tokens.items()}
    _, _, port = start(rig, "--db", rig.folder / "site.db", env=env)
    for token, status in statuses.items():
        found = {path: call(port, method, path, body, bearer(token)).status for method, path, body in EDITS}
        assert found == dict.fromkeys(found, status)
        if status != 200:
            assert care_home.put_plan(port, headers=bearer(token)).status == status
            assert call(port, "POST", "/map/models", {"version": 1}, bearer(token)).status == status
        stranger = bearer(token) | {"Origin": "http://other.example"}
        assert {call(port, method, path, body, stranger).status for method, path, body in EDITS} == {403}


def test_one_token_for_both_stops_the_start(rig):
    file = rig.folder / "admin.token"
    file.write_text(VIEWER)
    env = {"RADIOFIX_HTTP_TOKEN": VIEWER}
    service = rig.service("--http", "0", "--http-admin-token-file", file, env=env, wait=False)
    assert service.wait() == 1
    assert "the admin token is the viewers' token too" in service.log


def test_zones_are_replaced_whole_and_never_over_anothers_change(rig):
    path = write_zones(rig.folder / "zones.geojson")
    path.chmod(0o640)
    observer, _, port = start(rig, "--zones", path)
    first, before = call(port, "GET", "/zones.geojson"), path.read_bytes()
    assert first.body == before

    far = {"type": "Point", "coordinates": [120, -30]}
    for body, cause in (
        (b"{", "not valid JSON"),
        (b"[" * 200, "nested"),
        ({"geometry": far, "properties": {"radius": 5}}, "called name"),
        ({"geometry": far, "properties": {"name": "far", "radius": 5}}, "km from the surveyed area"),
    ):
        refusal = call(port, "PUT", "/zones.geojson", body)
        assert (refusal.status, cause in refusal.body.decode(), path.read_bytes()) == (400, True, before)

    together = threading.Barrier(6)

    def put(number):
        body = before.replace(b'"west"', b'"pen %d"' % number)
        together.wait()
        return call(port, "PUT", "/zones.geojson", body, {"If-Match": first.headers["ETag"]}).status

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(put, range(6)))
    assert sorted(statuses) == [200] + [412] * 5
    assert path.stat().st_mode & 0o777 == 0o640
    observer.send(stay("van", "west"))
    wait_for(lambda: observer.bodies("zone"), "an event")
    assert crossings(observer.bodies("zone")) == [f"enter pen {statuses.index(200)}"]


def test_zones_drawn_without_a_file_outlive_a_restart_without_http(rig):
    observer, service, port = start(rig, "--state", rig.folder / "own")
    assert call(port, "GET", "/zones.geojson").json["features"] == []
    zones = write_zones(rig.folder / "any.geojson").read_bytes()
    assert call(port, "PUT", "/zones.geojson", zones).status == 200
    observer.send(stay("van", "west"))
    wait_for(lambda: observer.bodies("zone"), "an event")
    assert service.stop() == 0
    service.command = [each for each in service.command if each not in ("--http", str(port))]
    service.start()
    observer.send(stay("van", "east", 1))
    wait_for(lambda: len(observer.bodies("zone")) == 3, "more events")
    assert crossings(observer.bodies("zone")) == ["enter west", "leave west", "enter east"]


def test_a_mark_places_the_next_frames(rig, db):
    observer, _, port = start(rig, "--db", db)
    for change, cause in (
        ({"seconds": 0}, "seconds"),
        ({"device": " "}, "the device is empty"),
        ({"latitude": 51.2}, "give the place once"),
        ({"x": None, "y": None, "latitude": 95, "longitude": 4}, "no latitude and longitude"),
        ({"flor": 1}, "flor"),
    ):
        refusal = call(port, "POST", "/marks", MARK | change)
        assert (refusal.status, cause in refusal.body.decode()) == (400, True)
    assert call(port, "POST", "/marks", MARK).status == 200
    observer.send([frame(1), frame(1, "other")])
    observer.status(stored=1)
    with SurveyStore(str(db)) as store:
        assert [(each.device, each.truth) for each in store.frames()] == [("tag", Truth(x=1.5, y=2, floor=1))]


def test_a_plan_is_a_bounded_png(rig):
    rig.bare_service("--http", port := free_port())
    good = {"corners": care_home.CORNERS, "in_degrees": False, "floor": 0}

    def put(picture, /, **changes):
        return call(port, "PUT", f"/map/plans?{urlencode({'plan': json.dumps(good | changes)})}", picture)

    assert put(png(4096, 4096) + b"<script>").status == 200
    for refusal, cause in (
        (put(b"<svg onload='alert(1)'/>"), "not a PNG"),
        (put(png(4097, 1)), "4097 by 1 pixels"),
        (put(png(1, 1), corners=[[0, 0], [1, 1], [2, 2]]), "no area"),
        (put(png(1, 1), floor=None), "each needs its floor"),
        (put(png(1, 1), floor=1, in_degrees=True), "scaled in metres"),
        (put(png(1, 1), picture="../../x"), "cannot be read"),
    ):
        assert (refusal.status, cause in refusal.body.decode()) == (400, True)
    too_long = {"Content-Length": str((8 << 20) + 1)}
    assert (
        call(port, "PUT", f"/map/plans?{urlencode({'plan': json.dumps(good)})}", b"", too_long).status == 413
    )
    [plan] = call(port, "GET", "/map/site").json["plans"]
    headers = call(port, "GET", f"/{plan['url']}").headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert call(port, "POST", "/marks", MARK).json["error"]["errors"][0]["reason"] == "noDatabase"
