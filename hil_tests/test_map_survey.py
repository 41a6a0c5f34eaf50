"""Surveying a simulated site in Chromium."""

import math
import re

from playwright.sync_api import expect

from hil_tests.harness import care_home
from hil_tests.harness.care_home import RECEIVERS, ROOMS, Radio, middle
from hil_tests.harness.phone import call
from hil_tests.harness.processes import radiofix
from hil_tests.harness.screen import both_sizes, start, visit
from hil_tests.harness.traffic import RECORDINGS, read_lines
from radiofix_gateway.survey.store import SurveyStore

# As a locked phone: the page is hidden and its timers stop, and then the clock has gone on.
LOCK = """(isLocked) => {
    Object.defineProperty(document, "hidden", {value: isLocked, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""
NEXT = """async () => {
    const {coverage} = await import("/map/page/survey/coverage.js");
    const {saving} = await import("/map/page/survey/saving.js");
    return coverage.next(saving.outing.spot?.point ?? null);
}"""
LEGS = """async ([steps, walks]) => {
    const outing = new (await import("/map/page/survey/outing.js")).Outing({walks});
    let now = 0;
    for (const [kind, value] of steps) {
        if (kind === "tap") outing.tap({point: value, place: {x: value}}, now, (a, b) => Math.abs(a - b));
        if (kind === "unseen") now += value;
        for (let second = 0; kind === "seen" && second < value; second++) outing.tick(++now);
    }
    return outing.news.map(({starts, ends}) => [starts, ends]);
}"""


class Home:
    def __init__(self, rig):
        self.db, self.models = rig.folder / "site.db", rig.folder / "models"
        self.observer, self.service, self.port = start(rig, "--db", self.db, model=self.models)
        self.radio = Radio(self.observer)
        care_home.put_plan(self.port)
        call(self.port, "PUT", "/zones.geojson", care_home.zones())
        for name, (x, y) in RECEIVERS.items():
            call(self.port, "PUT", "/map/receivers", {"receiver": name, "place": {"x": x, "y": y}})
        for device in ("tester", "pendant 7"):
            self.radio.send(device, (3, 8))

    def pick(self, screen):
        screen.touch(screen.row("#heard", "tester"))
        expect(screen["#carried-age"]).not_to_have_text("not heard yet")

    def tap(self, screen, *point):
        """With a moment on either side, since the page knows the service's clock only roughly."""
        screen.page.wait_for_timeout(300)
        screen.tap(*point)
        expect(screen["#step"]).to_contain_text(re.compile("Stay here|Walk evenly"))
        screen.page.wait_for_timeout(300)

    def places(self):
        """To half a metre, by counter."""
        with SurveyStore(str(self.db)) as store:
            return {
                each.counter: (round(2 * each.truth.x) / 2, round(2 * each.truth.y) / 2)
                for each in store.frames()
            }

    def send(self, place, frames):
        """Gives what `places` should then hold of them."""
        counters = self.radio.send("tester", place, frames)
        self.observer.status(frames=self.radio.counter)
        return dict.fromkeys(counters, place)


@both_sizes
def test_standing_walking_and_undoing(rig, browser, size):
    home = Home(rig)
    with visit(browser, home.port, "#tab=survey", size) as screen:
        screen.look_at("survey-pick")
        home.pick(screen)
        home.send((3, 8), 2)  # before any tap
        home.tap(screen, 3, 3.5)
        wanted = home.send((3, 3.5), 4)
        home.radio.send("pendant 7", (30, 3), 3)
        expect(screen["#step"]).to_have_text("Stay here: 4 of 10 frames.")
        expect(screen["#hearing bdi"].first).to_have_text("west")
        screen.look_at("survey-stand")
        wanted |= home.send((3, 3.5), 6)
        expect(screen["#step"]).to_contain_text("Enough here")
        home.send((6, 8), 3)  # on the way

        home.tap(screen, 9, 12.5)
        home.send((9, 12.5), 10)
        expect(screen["#survey-total"]).to_contain_text("20 frames")
        screen.look_at("survey-enough")
        screen.press("Undo")
        screen.until(lambda: home.places() == wanted)

        screen.press("Walk")
        home.tap(screen, 10, 8)
        for _ in range(3):
            screen.page.wait_for_timeout(500)
            last = [*home.send((20, 8), 1)][-1]
        screen.page.wait_for_timeout(500)
        home.tap(screen, 30, 8)
        expect(screen["#step"]).to_contain_text("Last stretch: 3 frames")
        screen.press("Stop")
        home.send((30, 3), 2)
        expect(screen["#survey-total"]).to_contain_text("13 frames")
        screen.look_at("survey-walk")
    places = home.places()
    xs, ys = zip(*(places.pop(counter) for counter in range(last - 2, last + 1)), strict=True)
    assert (10 < xs[0] < xs[1] < xs[2] < 30, set(ys), places) == (True, {8}, wanted)


def test_a_lost_connection_or_a_locked_screen_loses_and_mislabels_nothing(rig, browser):
    home = Home(rig)
    with visit(browser, home.port, size="phone") as screen:
        page = screen.page
        page.clock.set_system_time(1_700_000_000)  # the phone's is far off
        page.reload()
        screen.press("Survey")
        home.pick(screen)

        page.context.set_offline(True)
        home.tap(screen, 3, 3.5)
        wanted = home.send((3, 3.5), 10)
        expect(screen["#survey-problem"]).to_contain_text("your marks are kept here")
        screen.look_at("survey-offline")
        page.wait_for_timeout(1500)
        screen.press("Stop")
        home.send((6, 8), 3)
        address = page.url
        page.goto("about:blank")  # the browser is closed
        page.context.set_offline(False)
        assert home.places() == {}
        page.goto(address)
        screen.until(lambda: home.places() == wanted)

        for place, has_stayed in (((9, 3.5), True), ((15, 3.5), False)):
            expect(screen["#survey-problem"]).to_be_hidden()
            home.tap(screen, *place)
            wanted |= home.send(place, 3)
            expect(screen["#step"]).to_have_text("Stay here: 3 of 10 frames.")
            page.evaluate(LOCK, True)
            meanwhile = home.send(place if has_stayed else (33, 12), 7)
            page.wait_for_timeout(5500)
            page.evaluate(LOCK, False)
            expect(screen["#step"]).to_contain_text("Has the device stayed")
            assert home.places() == wanted
            screen.look_at("survey-locked")
            screen.press("Yes" if has_stayed else "No")
            wanted |= meanwhile if has_stayed else {}
            expect(screen["#step"]).to_contain_text("Enough here" if has_stayed else "Tap where you stand")
        page.wait_for_timeout(2500)
    assert home.places() == wanted


def test_only_times_that_were_vouched_for_become_legs(rig, browser):
    def spans(*steps, walks=False):
        """A step is a tap at so many metres, or so many seconds with the page in or out of sight."""
        return screen.page.evaluate(LEGS, [steps, walks])

    with visit(browser, start(rig).port) as screen:
        # Leaving early: 2 s to set off and 10 s for 8 m are taken off. A mistaken tap keeps nothing.
        assert spans(["tap", 0], ["seen", 30], ["tap", 8], ["seen", 2], ["tap", 9]) == [
            [0, 18],
            [30, 30],
            [32, 32],
        ]
        assert spans(["tap", 0], ["seen", 30], ["unseen", 60], ["seen", 5]) == [[0, 30]]
        walk = ["tap", 0], ["seen", 10], ["tap", 10], ["seen", 90], ["tap", 20], ["seen", 10], ["tap", 30]
        assert spans(*walk, walks=True) == [[0, 10], [100, 110]]  # the middle one had a rest in it
        assert spans(["tap", 0], ["unseen", 10], ["tap", 10], walks=True) == []


def test_twelve_rooms_by_the_advice_give_a_model_that_finds_the_room(rig, browser):
    home, visited = Home(rig), []
    with visit(browser, home.port, "#tab=survey", "phone") as screen:
        home.pick(screen)
        expect(screen["#next"]).to_contain_text("Best next")
        for number in range(1, 13):
            advice = screen.page.evaluate(NEXT)
            visited.append(min(ROOMS, key=lambda room: math.dist(advice, middle(room))))
            home.tap(screen, *advice)
            home.radio.send("tester", advice, 10)
            expect(screen["#survey-total"]).to_contain_text(f"{10 * number} frames")
        assert sorted(visited) == sorted(ROOMS)
        screen.look_at("survey-done")

        assert radiofix("retrain", "--db", home.db, "--dir", home.models, "--quick").stdout.startswith(
            "Published"
        )
        screen.press("Devices")
        expect(screen["#errors"]).to_contain_text("promised")
        home.radio.send("pendant 7", middle("Room 1"), 8)
        expect(screen.row("#devices", "pendant 7")).to_contain_text("Room 1")
        screen.touch(screen.row("#devices", "pendant 7"))
        expect(screen["#facts"]).to_contain_text("Outside the survey")  # which only a survey's model tells
        screen.look_at("care-home")


@both_sizes
def test_a_gps_device_shows_its_coverage_outdoors(rig, browser, size):
    observer, _, port = start(rig, "--db", rig.folder / "site.db", model=rig.folder / "models")
    frames = [
        {"device": "van", "readings": each["readings"], "truth": each["truth"], "counter": counter}
        for counter, each in enumerate(read_lines(RECORDINGS / "yard.truth.jsonl"))
    ]
    observer.send(frames)
    with visit(browser, port, "#tab=survey", size) as screen:
        screen.touch(screen.row("#heard", "van"))
        expect(screen["#step"]).to_contain_text("It has a GPS")
        expect(screen["#survey-total"]).to_contain_text(f"{len(frames)} frames")
        expect(screen["#next"]).to_contain_text("m from here")
        advice = screen["#next"].inner_text()
        screen.look_at("survey-gps")
        screen.press("Elsewhere")
        expect(screen["#next"]).not_to_have_text(advice)
