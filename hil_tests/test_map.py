"""The live map in Chromium."""

import re
import socket
import time

import pytest
from playwright.sync_api import expect

from hil_tests.harness.brokers import free_port
from hil_tests.harness.phone import ask
from hil_tests.harness.screen import GREEN, GROUND, MARKERS, RED, SQUARE, both_sizes, start, visit
from hil_tests.harness.traffic import frame
from hil_tests.harness.yard import SIDES, resited, stay, write_zones

TOKEN = "correct-horse-battery"
HOSTILE = [
    '<img src=x onerror="document.title=1">',
    "</script><script>document.title=1</script>",
    "__proto__",
    "a&selected=b#c%2F+'\"",
    "\u202eevil 🚚" + "W" * 100,
]
UNKNOWN = [{"receiver": "x", "rssi": -90}]


def overlap(first, second):
    a, b = first.bounding_box(), second.bounding_box()
    return all(
        a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in (("x", "width"), ("y", "height"))
    )


def test_a_device_is_followed_into_a_zone_and_through_a_restart(rig, browser):
    zones = write_zones(rig.folder / "zones.geojson")
    observer, service, port = start(rig, "--zones", zones, env={"RADIOFIX_HTTP_TOKEN": TOKEN})
    for path in ("/", "/map/site", "/map/live", "/map/page/main.js", "/positions.geojson", "/metrics"):
        assert ask(port, None, path)[0] == 401
        assert ask(port, None, f"{path}?key={TOKEN}", {"Origin": "http://other.example"})[0] == 403
    observer.send([*stay("van", "west"), {"device": "lost", "readings": UNKNOWN}])

    with visit(browser, port, f"?key={TOKEN}") as screen:
        expect(screen["#devices"]).to_contain_text("west")
        expect(screen["#no-fixes"]).to_contain_text("no known receiver heard it")
        expect(screen["#verdict"]).to_have_text("Live")
        assert TOKEN not in screen.page.url
        assert not screen.tint(MARKERS, RED)
        screen["#devices button"].click()
        expect(screen["#receivers li"]).to_have_count(len(stay("van", "west")[0]["readings"]))
        assert screen.until(lambda: screen.tint(MARKERS, RED))[0] < 0.4  # the posterior, in the west

        observer.send(stay("van", "east", 1))
        expect(screen["#alerts li"]).to_have_text(["van left west", "van entered east"])
        expect(screen["#events small"]).to_have_text(["entered east", "left west", "entered west"])

        assert service.stop() == 0
        expect(screen["#verdict"]).to_have_text("Offline")
        service.start()
        observer.send(stay("lorry", "west"))
        expect(screen["#devices bdi"]).to_have_text(["lorry", "van"])
        expect(screen["#trouble"]).to_be_hidden()
        screen.press("Set-up")
        expect(screen["#no-editing"]).to_be_visible()


def test_hostile_names_stay_text_on_a_phone(rig, browser):
    observer, _, port = start(rig, "--zones", write_zones(rig.folder / "zones.geojson", west=HOSTILE[0]))
    for name in HOSTILE:
        [first, *_] = stay(name, "west")
        readings = [{"receiver": name, "rssi": -20}]
        observer.send(
            [first | {"readings": readings + first["readings"]}, {"device": name, "readings": readings}]
        )

    with visit(browser, port, size="phone") as screen:
        expect(screen["#no-fixes bdi"]).to_have_text(HOSTILE[::-1])
        expect(screen["#events small"].first).to_have_text(f"entered {HOSTILE[0]}")
        for name in HOSTILE:
            screen.touch(screen.row("#devices", name))
            screen.page.reload()
            expect(screen["#card-name"]).to_have_text(name)
            expect(screen["#receivers bdi"].first).to_have_text(name)
            screen.press("7 days")
            expect(screen["#past-summary"]).to_contain_text("position")
            screen.look_at("hostile")
            screen.press("Close")
        screen.press("Set-up")
        for rows in ("#zones", "#placing", "#naming"):
            expect(screen.row(rows, HOSTILE[0])).to_have_count(1)
        screen.look_at("hostile-set-up")
        assert screen.page.title() == "radiofix"
        assert (screen["body img"].count(), screen["body script"].count()) == (1, 0)
        assert screen["#map"].bounding_box()["width"] == 360


def test_each_floor_shows_its_plan_the_right_way_up_and_a_reload_keeps_it(rig, browser):
    model = resited(rig.model, rig.folder / "indoor.tflite", planar=True, origin=None, floors=("G", "roof"))
    for colour in ("red", "lime"):
        (rig.folder / f"{colour}.svg").write_text(SQUARE.format(colour))
    (rig.folder / "site.toml").write_text(
        '[[floor_plan]]\nimage = "red.svg"\nextent = [-400, -400, 400, 400]\n'
        '[[floor_plan]]\nimage = "lime.svg"\nextent = [400, 400, -400, -400]\nfloor = "Roof"\n'
    )
    observer, _, port = start(rig, "--config", rig.folder / "site.toml", model=model)
    observer.send(stay("cart", "west"))

    with visit(browser, port) as screen:
        assert max(screen.until(lambda: screen.tint(GROUND, RED))) < 0.45  # its top left quarter is coloured
        screen["#floor"].select_option(label="Floor roof")
        assert min(screen.until(lambda: screen.tint(GROUND, GREEN))) > 0.55
        screen["#devices button"].click()
        expect(screen["#devices"]).to_contain_text("floor G")
        expect(screen["#floor"]).to_have_value("0")
        screen["#floor"].select_option(label="Floor roof")
        screen.page.reload()
        expect(screen["#card-name"]).to_have_text("cart")
        expect(screen["#floor"]).to_have_value("1")


def test_a_thousand_devices_over_named_tiles_beside_a_stalled_browser(rig, browser):
    tiles = f"http://127.0.0.1:{free_port()}/"  # the test answers for it inside the browser
    observer, _, port = start(rig, "--tiles", tiles + "{z}/{x}/{y}.png")
    observer.send(frame(1, f"tag-{number}") for number in range(1000))
    observer.answers(1000)

    with (
        socket.create_connection(("127.0.0.1", port)) as stalled,
        visit(browser, port, tiles=tiles) as screen,
    ):
        stalled.sendall(
            b"GET /positions.geojson HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100
        )  # and never reads
        expect(screen["#device-count"]).to_have_text("1,000")
        expect(screen["#crowded"]).to_be_visible()
        expect(screen[".leaflet-tile-loaded"].first).to_be_attached()
        screen.press("Show 100 more")
        expect(screen["#devices bdi"].last).to_have_text("tag-199")
        observer.send([frame(1, "zulu"), frame(1, "70B3D57ED00012AB", name="Zoë 17")])
        screen["#sort"].select_option("Newest first")
        expect(screen["#devices bdi"].first).to_have_text(re.compile("zulu|Zoë 17"))
        spellings = (
            "70-b3-D5-7E",
            "eui-70b3d57ed00012ab",
            "0x12, 0xAB",
            "AB1200D07ED5B370",
            "cLPVftAAEqs=",
            "ZOE17",
        )
        for spelling in spellings:
            screen["#find"].fill("ZULU")
            expect(screen["#devices bdi"]).to_have_text(["zulu"])
            screen["#find"].fill(spelling)
            expect(screen["#devices bdi"]).to_have_text(["Zoë 17"])


@both_sizes
def test_devices_that_need_a_look_are_marked_filtered_and_sorted(rig, browser, size):
    zones = write_zones(rig.folder / "zones.geojson")
    observer, _, port = start(rig, "--zones", zones, "--zone-silence", "600")
    long = [f"Refrigerated trailer {number} of the northern depot fleet" for number in (17, 18)]
    faint = [{"receiver": SIDES["west"][0]["receiver"], "rssi": -135}]

    def send(device, readings, count=4, age=0):
        sent = time.time() - age
        observer.send(
            {"device": device, "time": sent - 30 * n, "readings": readings} for n in range(count, 0, -1)
        )

    send(long[0], SIDES["west"])
    send(long[1], SIDES["east"])
    send("stolen", faint, 8)
    send("broken", frame(0)["readings"], age=300)
    send("broken", UNKNOWN, 6)
    send("never placed", UNKNOWN, 6)
    send("asleep", SIDES["east"], age=7200)

    with visit(browser, port, size=size) as screen:
        for wanted, names in {
            "Unplaced": ["broken", "never placed"],
            "Outside the survey": ["stolen"],
            "Not placed for an hour": ["asleep", "never placed"],
            "In east": ["asleep", long[1]],
        }.items():
            screen["#filter"].select_option(label=wanted)
            expect(screen["#devices bdi"]).to_have_text(names)
        screen["#filter"].select_option("All devices")
        screen["#sort"].select_option("Outside first")
        expect(screen["#devices li"].first).to_contain_text("probably outside")
        screen.touch(screen.row("#devices", "stolen"))
        expect(screen["#legend [data-key=outside]"]).to_be_visible()
        screen.look_at("outside")
        screen.press("Close")
        screen.press("Whole site")
        expect(screen["#legend [data-key=unplaced]"]).to_be_visible()
        screen.look_at("devices")
        assert (
            screen.row("#devices", long[0]).locator("bdi").evaluate("it => it.scrollWidth <= it.clientWidth")
        )
        labels = "async names => [...(await import('/map/page/words.js')).labels(names).values()]"
        assert len(set(screen.page.evaluate(labels, long))) == 2


def test_silent_devices_are_found_and_rows_wait_under_the_keyboard(rig, browser):
    observer, _, port = start(rig, "--zone-silence", "1")
    observer.send([frame(1, "m"), frame(1, "n")])
    with visit(browser, port) as screen:
        screen["#filter"].select_option("Silent")
        expect(screen["#devices b"]).to_have_text(["silent"] * 2)
        screen["#filter"].select_option("All devices")
        screen["#sort"].press("Tab")
        observer.send([frame(1, "a")])
        expect(screen["#device-count"]).to_have_text("3")
        expect(screen["#devices bdi"]).to_have_text(["m", "n"])
        screen.page.keyboard.press("Enter")
        expect(screen["#card-name"]).to_have_text("m")
        screen["#find"].focus()
        expect(screen["#devices bdi"]).to_have_text(["a", "m", "n"])


@both_sizes
def test_an_outage_and_failed_tiles_hide_nothing(rig, browser, size):
    broker, port, tiles = rig.broker(), free_port(), f"http://127.0.0.1:{free_port()}/"
    observer = rig.observer(broker.url)
    flags = "--zones", write_zones(rig.folder / "zones.geojson"), "--tiles", tiles + "{z}/{x}/{y}.png"
    rig.service("--mqtt", broker.url, "--http", port, *flags)

    with visit(browser, port, size=size, tiles=tiles, tiles_fail=True) as screen:
        expect(screen["#problems"]).to_contain_text("cannot fetch the map's tiles")
        expect(screen["#legend [data-key=surveyed]"]).to_be_visible()
        observer.send(each for number in range(3) for each in stay(f"van {number}", "east"))
        expect(screen["#alerts li"]).to_have_text([f"van {number} entered east" for number in range(3)])
        broker.kill()
        expect(screen["#trouble"]).to_contain_text("is not connected. These positions may be old.")
        screen.touch(screen.row("#devices", "van 1"))
        screen.look_at("outage")
        for cover in ("#trouble", "#legend", "#card"):
            assert not overlap(screen[cover], screen["#map"])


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
    plan.write_text(SQUARE.format("red"))
    service = rig.service("--http", "0", *(plan if flag == "PLAN" else flag for flag in flags), wait=False)
    assert service.wait() == 1
    assert cause in service.log.splitlines()[-1]
