"""Phones asking over HTTP. By aliases an access point, a cell and a beacon stand in for gateways."""

import gzip
import json

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.phone import ask
from hil_tests.harness.rig import Rig
from hil_tests.harness.traffic import READINGS

STAND_INS = ("02:00:00:00:00:01", "206-1-3-4", "02:00:00:00:00:02")
ALIASES = [f"--alias={new}={old['receiver']}" for new, old in zip(STAND_INS, READINGS, strict=True)]
WIFI, CELL, BLE = ({"signalStrength": int(reading["rssi"])} for reading in READINGS)
CELL_NAME = {"mobileCountryCode": "206", "mobileNetworkCode": "01", "locationAreaCode": 3, "cellId": 4}
SCAN = {
    "considerIp": False,
    "radioType": "lte",
    "wifiAccessPoints": [WIFI | {"macAddress": "02-00-00-00-00-01", "age": 300}],
    "cellTowers": [CELL | CELL_NAME, {"psc": 7}],
    "bluetoothBeacons": [BLE | {"macAddress": "020000000002"}],
}
TOKEN = "correct-horse-battery"


def ichnaea_error(code, domain, reason, message):
    return {
        "errors": [{"domain": domain, "reason": reason, "message": message}],
        "code": code,
        "message": message,
    }


@pytest.fixture(scope="module")
def port(request, tmp_path_factory):
    """Of a service that has nothing but a model and HTTP."""
    if request.config.getoption("--board-mqtt", None):
        pytest.skip("starts its own service, so it cannot test the board")
    with Rig(tmp_path_factory.mktemp("http"), request.getfixturevalue("yard_model")) as rig:
        port = free_port()
        rig.service("--http", port, *ALIASES)
        yield port


def test_a_gzipped_scan_gets_the_same_answer(port):
    plain = ask(port, SCAN)

    assert plain[0] == 200
    assert ask(port, gzip.compress(json.dumps(SCAN).encode()), headers={"Content-Encoding": "gzip"}) == plain


@pytest.mark.parametrize(
    "body",
    [
        b"",
        {},
        {"wifiAccessPoints": [WIFI | {"macAddress": "02:00:00:00:00:99"}]},
        {"wifiAccessPoints": [WIFI | {"macAddress": STAND_INS[0], "ssid": "home_nomap"}]},
    ],
)
def test_nothing_known_is_not_found(port, body):
    assert ask(port, body) == (404, {"error": ichnaea_error(404, "geolocation", "notFound", "Not found")})


@pytest.mark.parametrize("body", [b"{", b"[1]", b"\xff", b'{"a":' * 5000, {"cellTowers": 3}], ids=range(5))
def test_a_bad_body_is_a_parse_error_and_is_counted(port, body):
    before = ask(port, None, "/status")[1]["rejected"]

    status, answer = ask(port, body)

    assert (status, answer["error"]) == (400, ichnaea_error(400, "global", "parseError", "Parse Error"))
    assert answer["details"]["decode"]
    assert ask(port, None, "/status")[1]["rejected"] == before + 1


def test_a_mixed_scan_is_located_and_published_only_under_a_name(rig):
    broker, port, config = rig.broker(), free_port(), rig.folder / "site.toml"
    (rig.folder / "token").write_text(TOKEN + "\n")
    config.write_text(f'http = {port}\nhttp_token_file = "token"\n')
    observer = rig.observer(broker.url)
    service = rig.service("--config", config, "--mqtt", broker.url, *ALIASES)

    assert ask(port, SCAN)[0] == 401
    assert ask(port, SCAN, f"/v1/geolocate?key={TOKEN}")[0] == 200
    status, answer = ask(port, SCAN, "/v1/geolocate?device=ada", {"Authorization": f"Bearer {TOKEN}"})

    assert observer.final_status(service)["positions"] == 2
    [fix] = observer.answers(1)
    assert (status, fix["device"], fix["receivers"]) == (200, "ada", 3)
    assert answer == {
        "location": {"lat": fix["latitude"], "lng": fix["longitude"]},
        "accuracy": fix["radius95"],
    }
    assert "horse" not in service.log + repr(observer.heard)


def test_a_site_without_an_origin_says_so(rig):
    in_metres = """
        from radiofix_edge.locator import Locator
        real = Locator.locate
        def locate(self, frames, **options):
            [answer] = real(self, frames, **options)
            answer.message.latitude = answer.message.longitude = None
            return [answer]
        Locator.locate = locate
    """
    port = free_port()
    rig.service("--http", port, *ALIASES, env=rig.inject(in_metres))

    status, answer = ask(port, SCAN)

    assert status == 501
    assert "--origin" in answer["error"]["message"]


def test_aiohttp_is_loaded_only_for_http(rig):
    service = rig.service("--serial", rig.plug().path, env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert "radiofix_gateway.service.wiring" in service.log
    assert " aiohttp\n" not in service.log
