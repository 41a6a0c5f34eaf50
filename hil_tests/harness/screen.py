"""The service's page in Chromium, as a user sees and touches it."""

import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from hil_tests.harness.brokers import free_port
from hil_tests.harness.browser import chromium
from hil_tests.harness.observer import Observer
from hil_tests.harness.processes import PATIENCE
from hil_tests.harness.rig import Service

SIZES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}
both_sizes = pytest.mark.parametrize("size", SIZES)

SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><path fill="{}" d="M0 0h1v1H0z"/></svg>'
GROUND, MARKERS, RED, GREEN = 0, 1, 0, 1
# The mean place, as shares of the canvas, of the pixels in which one channel outweighs the other two.
_TINT = """([sheet, channel]) => {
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
_PIXEL = """async (point) => {
    const {stage, latLng} = await import("/map/page/stage.js");
    for (const _ of "12") await new Promise(requestAnimationFrame);  // so that the layout has settled
    const {left, top} = stage.map.getContainer().getBoundingClientRect();
    const {x, y} = stage.map.latLngToContainerPoint(latLng(point));
    return [left + x, top + y];
}"""

# What sticks out sideways, and text that is hard to read against what lies behind it.
_FLAWS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const light = (colour) => channels(colour).slice(0, 3)
        .reduce((sum, value, index) => sum + [0.21, 0.72, 0.07][index] * (value / 255) ** 2.2, 0.05);
    const canvas = matchMedia("(prefers-color-scheme: dark)").matches ? "rgb(18 18 18)" : "rgb(255 255 255)";
    const behind = (element) => {
        const colour = element ? getComputedStyle(element).backgroundColor : canvas;
        return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
    };
    const faint = [...document.querySelectorAll("body *")].filter((each) => {
        const ratio = light(getComputedStyle(each).color) / light(behind(each));
        const hasText = [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
        return hasText && each.checkVisibility() && Math.max(ratio, 1 / ratio) < 3.5;
    });
    const wide = [...document.querySelectorAll("html, aside, #card, dialog")]
        .filter((each) => each.scrollWidth > each.clientWidth);
    return [...faint, ...wide].map((each) => each.outerHTML.slice(0, 80));
}"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


class Running(NamedTuple):
    observer: Observer
    service: Service
    port: int


def start(rig, *flags, **options):
    broker, port = rig.broker(), free_port()
    observer = rig.observer(broker.url)
    return Running(observer, rig.service("--mqtt", broker.url, "--http", port, *flags, **options), port)


class Screen:
    """A Playwright page, with a finger on a phone and a mouse elsewhere."""

    def __init__(self, page, size):
        self.page, self.size, self.is_phone = page, size, size == "phone"

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def press(self, name, within="body"):
        """The visible button with that label."""
        self.touch(self[within].get_by_role("button", name=name, exact=True))

    def touch(self, element):
        element.tap() if self.is_phone else element.click()

    def row(self, rows, name):
        return self[f"{rows} li"].filter(has=self.page.get_by_text(name, exact=True))

    def answer(self, text=None):
        if text is not None:
            self["#answer"].fill(text)
        self.touch(self["#agree"])

    def pixel(self, *point):
        """Of a point of the map, across and up."""
        return self.page.evaluate(_PIXEL, point)

    def tap(self, *point):
        self.tap_pixel(*self.pixel(*point))

    def tap_pixel(self, x, y):
        (self.page.touchscreen.tap if self.is_phone else self.page.mouse.click)(x, y)

    def drag(self, start, end):
        (x, y), (to_x, to_y) = self.pixel(*start), self.pixel(*end)
        way = [(x + (to_x - x) * step / 5, y + (to_y - y) * step / 5) for step in range(6)]
        if self.is_phone:
            session = self.page.context.new_cdp_session(self.page)
            for kind, points in [("Start", way[:1]), *(("Move", [each]) for each in way[1:]), ("End", [])]:
                touches = [{"x": x, "y": y} for x, y in points]
                session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
                # The finger rests at the end, since Chromium drops the next tap after a fling.
                self.page.wait_for_timeout(300 if points == way[-1:] else 30)
        else:
            self.page.mouse.move(x, y)
            self.page.mouse.down()
            self.page.mouse.move(to_x, to_y, steps=5)
            self.page.mouse.up()

    def tint(self, sheet, channel):
        return self.page.evaluate(_TINT, [sheet, channel])

    def until(self, condition):
        """The first true value, while the page runs on."""
        for _ in range(PATIENCE * 10):
            if value := condition():
                return value
            self.page.wait_for_timeout(100)
        raise TimeoutError("the page never got there")

    def look_at(self, name):
        """In dark and in light. With RADIOFIX_SCREENSHOTS set to a folder, the pictures go there."""
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("RADIOFIX_SCREENSHOTS"):
                self.page.wait_for_timeout(700)
                self.page.screenshot(path=Path(folder) / f"{name}-{self.size}-{scheme}.png")
            assert self.page.evaluate(_FLAWS) == []


@contextmanager
def visit(browser, port, rest="", size="desktop", tiles=None, tiles_fail=False, **options):
    """The page, which must raise no error, break no policy, and ask only the service and `tiles`."""
    origin, strangers, errors = f"http://127.0.0.1:{port}/", [], []

    def intercept(route):
        strangers.append(route.request.url)
        if tiles_fail:
            route.abort()
        else:
            route.fulfill(body=SQUARE.format("gray"), content_type="image/svg+xml")

    with browser.new_context(**SIZES[size], **options) as context:
        context.route(lambda url: not url.startswith(origin), intercept)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(origin + rest)
        try:
            yield Screen(page, size)
        except BaseException as error:
            error.add_note(f"The page's errors: {errors}")
            raise
    assert not errors
    assert bool(strangers) == bool(tiles)
    assert all(url.startswith(tiles) for url in strangers)
