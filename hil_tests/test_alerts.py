"""Webhooks, Apprise and Traccar, against an HTTP server on loopback."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from hil_tests.harness.endpoint import Endpoint
from hil_tests.harness.processes import wait_for
from hil_tests.harness.yard import crossings, stay, write_zones

SECRET = "s3cret-token"


def start(rig, *flags):
    broker, zones = rig.broker(), write_zones(rig.folder / "zones.geojson")
    observer = rig.observer(broker.url)
    return observer, rig.service(
        "--mqtt", broker.url, "--zones", zones, "--state", rig.folder / "state", *flags
    )


def test_each_target_gets_its_form_under_the_devices_name(rig):
    hook, phone, traccar = (rig.enter_context(Endpoint()) for _ in range(3))
    flags = "--webhook", f"http://{hook.address}/in", "--notify", f"json://{phone.address}/"
    observer, _ = start(
        rig, *flags, "--traccar", f"http://{traccar.address}", "--device-name", "VAN=trailer 17 & co"
    )
    observer.send(stay("van", "west"))
    fix = observer.answers(4)[0]

    ((_, body),) = hook.requests(1)
    assert [json.loads(body)] == wait_for(lambda: observer.bodies("zone"), "the event")
    assert json.loads(phone.requests(1)[0][1])["message"].startswith("trailer 17 & co entered west")
    query = dict(parse_qsl(urlsplit(traccar.requests(4)[0][0]).query))
    assert (query["id"], query["name"], query["timestamp"]) == ("van", "trailer 17 & co", "1800000000")
    assert (float(query["lat"]), float(query["lon"])) == (fix["latitude"], fix["longitude"])

    (rig.folder / "zones.geojson").write_text("{")
    health = json.loads(hook.requests(2)[1][1])
    assert (health["event"], health["part"]) == ("problem", "zones")


@pytest.mark.parametrize("status", [None, 503])
def test_alerts_outlast_a_dead_endpoint_and_a_crash_and_no_secret_is_logged(rig, status):
    hook, phone = rig.enter_context(Endpoint(status)), rig.enter_context(Endpoint(status))
    flags = "--webhook", f"http://me:{SECRET}@{hook.address}/{SECRET}?key={SECRET}"
    observer, service = start(rig, *flags, "--notify", f"json://me:{SECRET}@{phone.address}/{SECRET}")
    observer.send(stay("van", "west") + stay("van", "east", 1))
    observer.answers(8)
    wait_for(lambda: hook.tries and phone.tries, "the first tries")
    waiting = observer.status(alerts_waiting=6)
    service.kill()
    hook.status = phone.status = 200
    service.start()

    assert crossings(json.loads(body) for _, body in hook.requests(3)) == [
        "enter west",
        "leave west",
        "enter east",
    ]
    assert len(phone.requests(3)) == 3
    assert observer.final_status(service)["alert_problem"] is None
    assert SECRET not in service.log + json.dumps(waiting)
    assert not any(SECRET.encode() in path.read_bytes() for path in (rig.folder / "state").iterdir())


def test_an_alert_that_is_refused_for_good_holds_up_no_other(rig):
    hook = rig.enter_context(Endpoint(400))
    observer, _ = start(rig, "--webhook", f"http://{hook.address}")
    observer.send(stay("van", "west"))
    assert "400" in observer.status(alerts_dropped=1, alerts_waiting=0)["alert_problem"]


@pytest.mark.parametrize("flag", ["--webhook", "--notify", "--traccar"])
def test_a_wrong_url_stops_the_start_and_is_not_quoted(rig, flag):
    service = rig.service("--http", "0", flag, f"nonsense://{SECRET}", wait=False)
    assert service.wait() == 1
    assert flag in service.log.splitlines()[-1]
    assert SECRET not in service.log


def test_what_waits_for_a_mistyped_url_goes_to_the_mended_one_and_to_no_other(rig):
    wrong, right, other = (rig.enter_context(Endpoint(status)) for status in (404, 200, 200))
    observer, service = start(rig, *(f"--webhook=http://{each.address}" for each in (other, wrong)))
    observer.send(stay("van", "west"))
    other.requests(1)
    observer.status(alerts_waiting=1)
    assert service.stop() == 0
    service.command[-1] = f"--webhook=http://{right.address}"
    service.start()
    assert right.requests(1) == other.taken
