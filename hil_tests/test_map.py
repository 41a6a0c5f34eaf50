"""The live map in Chromium."""

import socket
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from hil_tests.harness.brokers import free_port
from hil_tests.harness.browser import chromium
from hil_tests.harness.observer import Observer
from hil_tests.harness.phone import ask
from hil_tests.harness.processes import PATIENCE
from hil_tests.harness.rig import Service
from hil_tests.harness.traffic import frame
from hil_tests.harness.yard import resited, stay, write_zones

TOKEN = "correct-horse-battery"
HOSTILE = [
    '<img src=x onerror="document.title=1">',
    "</script><script>document.title=1</script>",
    "__proto__",
    "a&selected=b#c%2F+'\"",
    "\u202eevil 🚚" + "W" * 100,
]
PLAN = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><path fill="{}" d="M0 0h1v1H0z"/></svg>'
# The mean place, as shares of the canvas, of the pixels in which one channel outweighs the other two.
TINT = """([sheet, channel]) => {
    const canvas = document.querySelectorAll("#map canvas")[sheet];
    if (!canvas) return null;  // not drawn yet
    const {width, height} = canvas;
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    let count = 0, x = 0, y = 0;
    for (let at = 0; at < data.length; at += 4) {
        const others = Math.max(data[at + (channel + 1) % 3], data[at + (channel + 2) % 3]);
        if (data[at + 3] > 150 && data[at + channel] > others + 130) {
            count++, x += at / 4 % width, y += at / 4 / width;
        }
    }
    return count > 20 && [x / count / width, y / count / height];
}"""
GROUND, MARKERS, RED, GREEN = 0, 1, 0, 1

expect.set_options(timeout=PATIENCE * 1000)


class Running(NamedTuple):
    observer: Observer
    service: Service
    port: int


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def start(rig, *flags, **options):
    broker, port = rig.broker(), free_port()
    observer = rig.observer(broker.url)
    return Running(observer, rig.service("--mqtt", broker.url, "--http", port, *flags, **options), port)


@contextmanager
def visit(browser, port, query="", tiles=None, **options):
    """The page, which must raise no error, break no policy, and ask only the service and `tiles`."""
    origin, strangers, errors = f"http://127.0.0.1:{port}/", [], []

    def intercept(route):
        strangers.append(route.request.url)
        route.fulfill(body=PLAN.format("gray"), content_type="image/svg+xml")

    with browser.new_context(**options) as context:
        context.route(lambda url: not url.startswith(origin), intercept)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(origin + query)
        yield page
    assert not errors
    assert bool(strangers) == bool(tiles)
    assert all(url.startswith(tiles) for url in strangers)


def tint(page, sheet, channel):
    for _ in range(PATIENCE * 10):
        if place := page.evaluate(TINT, [sheet, channel]):
            return place
        page.wait_for_timeout(100)
    raise TimeoutError("the colour never showed")


def test_a_device_is_followed_into_a_zone_and_through_a_restart(rig, browser):
    zones = write_zones(rig.folder / "zones.geojson")
    observer, service, port = start(rig, "--zones", zones, env={"RADIOFIX_HTTP_TOKEN": TOKEN})
    for path in ("/", "/map/site", "/map/live", "/map/page/main.js", "/positions.geojson", "/metrics"):
        assert ask(port, None, path)[0] == 401
        assert ask(port, None, f"{path}?key={TOKEN}", {"Origin": "http://other.example"})[0] == 403
    observer.send([*stay("van", "west"), {"device": "lost", "readings": [{"receiver": "x", "rssi": -90}]}])

    with visit(browser, port, f"?key={TOKEN}") as page:
        expect(page.locator("#devices")).to_contain_text("west")
        expect(page.locator("#no-fixes")).to_contain_text("no known receiver heard it")
        expect(page.locator("#verdict")).to_have_text("Live")
        assert not page.evaluate(TINT, [MARKERS, RED])
        page.click("#devices button")
        expect(page.locator("#receivers li")).to_have_count(len(stay("van", "west")[0]["readings"]))
        assert tint(page, MARKERS, RED)[0] < 0.4  # the posterior, in the west

        observer.send(stay("van", "east", 1))
        expect(page.locator("#alert")).to_have_text("van entered east")
        expect(page.locator("#events small")).to_have_text(["entered east", "left west", "entered west"])

        assert service.stop() == 0
        expect(page.locator("#verdict")).to_have_text("Offline")
        service.start()
        observer.send(stay("lorry", "west"))
        expect(page.locator("#devices bdi")).to_have_text(["lorry", "van"])
        expect(page.locator("#trouble")).to_be_hidden()


def test_hostile_names_stay_text_on_a_phone(rig, browser):
    observer, _, port = start(rig, "--zones", write_zones(rig.folder / "zones.geojson", west=HOSTILE[0]))
    for name in HOSTILE:
        [first, *_] = stay(name, "west")
        readings = [{"receiver": name, "rssi": -20}]
        observer.send(
            [first | {"readings": readings + first["readings"]}, {"device": name, "readings": readings}]
        )

    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    with visit(browser, port, **phone, color_scheme="dark") as page:
        expect(page.locator("#no-fixes bdi")).to_have_text(HOSTILE[::-1])
        expect(page.locator("#events small").first).to_have_text(f"entered {HOSTILE[0]}")
        for name in HOSTILE:
            page.locator("#devices bdi").get_by_text(name, exact=True).tap()
            expect(page.locator("#card-name")).to_have_text(name)
            expect(page.locator("#receivers bdi").first).to_have_text(name)
        assert page.title() == "radiofix"
        assert (page.locator("body img").count(), page.locator("body script").count()) == (1, 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("#map").bounding_box()["width"] == 360


def test_each_floor_shows_its_plan_the_right_way_up(rig, browser):
    model = resited(rig.model, rig.folder / "indoor.tflite", planar=True, origin=None, floors=("G", "roof"))
    for colour in ("red", "lime"):
        (rig.folder / f"{colour}.svg").write_text(PLAN.format(colour))
    (rig.folder / "site.toml").write_text(
        '[[floor_plan]]\nimage = "red.svg"\nextent = [-400, -400, 400, 400]\n'
        '[[floor_plan]]\nimage = "lime.svg"\nextent = [400, 400, -400, -400]\nfloor = "Roof"\n'
    )
    observer, _, port = start(rig, "--config", rig.folder / "site.toml", model=model)
    observer.send(stay("cart", "west"))

    with visit(browser, port) as page:
        assert max(tint(page, GROUND, RED)) < 0.45  # its top left quarter is coloured
        page.select_option("#floor", label="Floor roof")
        assert min(tint(page, GROUND, GREEN)) > 0.55
        page.click("#devices button")
        expect(page.locator("#devices")).to_contain_text("floor G")
        expect(page.locator("#floor")).to_have_value("0")


def test_a_thousand_devices_over_named_tiles_beside_a_stalled_browser(rig, browser):
    tiles = f"http://127.0.0.1:{free_port()}/"  # the test answers for it inside the browser
    observer, _, port = start(rig, "--tiles", tiles + "{z}/{x}/{y}.png")
    observer.send(frame(1, f"tag-{number}") for number in range(1000))
    observer.answers(1000)

    with socket.create_connection(("127.0.0.1", port)) as stalled, visit(browser, port, tiles=tiles) as page:
        stalled.sendall(
            b"GET /positions.geojson HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100
        )  # and never reads
        expect(page.locator("#device-count")).to_have_text("1,000")
        expect(page.locator("#crowded")).to_be_visible()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        observer.send([frame(1, "late")])
        page.fill("#find", "LATE")
        expect(page.locator("#devices bdi")).to_have_text(["late"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--tiles", "https://tiles.example; script-src */{z}/{x}/{y}"], "tiles must be a URL like"),
        (["--floor-plan", "absent.png", "0,0,1,1"], "absent.png: cannot read the floor plan"),
        (["--floor-plan", "PLAN", "0,0,600,400"], "give the extent as west, south, east and north"),
        (["--floor-plan", "PLAN", "4.28,51.29,4.29,51.3,2"], "the floor '2' was not surveyed"),
        (["--floor-plan", "PLAN", "0,0,0,1"], "the extent has no area"),
    ],
)
def test_a_mistaken_backdrop_stops_the_start(rig, flags, cause):
    plan = rig.folder / "plan.svg"
    plan.write_text(PLAN.format("red"))
    service = rig.service("--http", "0", *(plan if flag == "PLAN" else flag for flag in flags), wait=False)
    assert service.wait() == 1
    assert cause in service.log.splitlines()[-1]
