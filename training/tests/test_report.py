"""The report's baselines and receivers, on simulated sites."""

import base64
import io

import numpy as np
import pytest
from matplotlib.image import imread
from msgspec.structs import replace

import radiofix
from hil_tests.harness.browser import chromium
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.locator.centroid import locate_by_centroid, weighted_centroid, weighted_centroids
from radiofix_edge.site import great_circle
from radiofix_training.evaluation.report.stations import find_stations
from radiofix_training.simulator import drift
from radiofix_training.simulator.traffic import SimulatedSite, simulate_site

MARKUP = '<img src="x.png" onerror="document.title=1">$x^{' + "long" * 30


@pytest.fixture(scope="module")
def browser():
    with chromium() as it:
        yield it


@pytest.fixture
def report(browser, tmp_path):
    def opened(model, frames, *, width=1100, theme="light", **keywords):
        radiofix.evaluate(model, frames, report=tmp_path / "report.html", **keywords)
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=theme)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return opened


@pytest.fixture
def model(yard_model):
    return radiofix.load(yard_model)


@pytest.fixture
def frames(yard):
    return radiofix.read(yard / "test.jsonl")


@pytest.fixture
def names(model):
    return [each.name for each in model.manifest.inputs.receivers]


def with_receivers(model, change):
    inputs = model.manifest.inputs
    return model.with_manifest(inputs=replace(inputs, receivers=tuple(map(change, inputs.receivers))))


def means(page):
    cells = page.locator("#baselines td:nth-child(2)").all_inner_texts()
    return [float(each.removesuffix(" m")) for each in cells]


def receivers(page):
    """By name: the mark, and the other cells."""
    rows = page.locator("#receivers tbody tr").evaluate_all(
        """rows => rows.map(row => [
            row.querySelector("bdi").textContent,
            row.querySelector("mark")?.textContent,
            ...[...row.cells].slice(1).map(cell => cell.textContent),
        ])"""
    )
    keys = "mark", "heard", "expected", "surveyed", "level", "excess", "place"
    return {name: dict(zip(keys, cells, strict=True)) for name, *cells in rows}


def marks(page):
    return {name: row["mark"] for name, row in receivers(page).items() if row["mark"]}


def numbers_on_maps(page):
    """Matplotlib writes each text as a comment beside its outline."""
    urls = page.locator("#map img").evaluate_all("images => images.map(image => image.src)")
    maps = [base64.b64decode(url.partition(",")[2]).decode() for url in urls]
    return [[number for number in range(1, 30) if f"<!-- R{number} -->" in each] for each in maps]


def test_the_centroids_of_many_frames_are_those_of_each():
    points = np.array([(0, 0), (100, 0), (np.nan, np.nan)])
    frame, receiver, level = np.array([(1, 0, -80), (1, 1, -90), (1, 2, -50), (2, 2, -50), (3, 1, -70)]).T
    centroids = weighted_centroids(points, frame, receiver, level, 5)
    assert centroids[1] == pytest.approx(weighted_centroid([(0, 0, -80), (100, 0, -90)])[:2])
    assert centroids[3] == pytest.approx((100, 0))
    assert np.isnan(centroids[[0, 2, 4]]).all()


def test_the_baselines_are_scored_on_the_frames_with_a_fix(report, model, frames):
    truth = [(each.truth.latitude, each.truth.longitude) for each in frames]
    found = [(each.message.latitude, each.message.longitude) for each in map(locate_by_centroid, frames)]
    centre = model.manifest.site.to_degrees(model.manifest.centre)
    unfixed = [Frame((Reading("other", -90),), truth=Truth(51.3, 4.3))] * 4
    unscored = [replace(each, truth=None, device=None) for each in frames[:300]]
    page = report(model, unfixed + unscored + frames, tracking=False)
    own, *baselines = means(page)
    assert baselines == pytest.approx([great_circle(each, truth).mean() for each in (found, centre)], abs=0.1)
    assert own < min(baselines)
    assert f"on the same {len(frames)} frames" in page.inner_text("#baselines")
    assert "% smaller" in page.inner_text("#baselines")


def test_a_model_that_loses_to_a_baseline_is_told_so(report, model, frames):
    centre = Truth(*model.manifest.site.to_degrees(model.manifest.centre).tolist())
    page = report(model, [replace(each, truth=centre) for each in frames])
    assert "The model is worse than always answering the centre" in page.inner_text("#baselines")


def test_a_sound_site_has_no_marks(report, model, frames, names):
    page = report(model, frames)
    levels = [reading.rssi for each in frames for reading in each.readings if reading.receiver == names[0]]
    row = receivers(page)[names[0]]
    assert row["heard"] == f"{len(levels) / len(frames):.1%}"
    assert row["surveyed"] == f"{model.manifest.inputs.receivers[0].share:.1%}"
    assert float(row["expected"][:-1]) == pytest.approx(float(row["heard"][:-1]), abs=5)
    assert int(row["level"].split()[0]) == pytest.approx(np.median(levels), abs=1)
    assert abs(int(row["excess"].split()[0])) <= 1
    assert "stated" in row["place"]
    assert (marks(page), page.locator("#alert").count()) == ({}, 0)
    assert numbers_on_maps(page) == [[1, 2, 3, 4, 5]]


def test_moved_and_silent_receivers_come_first(report, model, names):
    site = SimulatedSite("yard", 0)
    moved = drift.move_gateway(site, 2)
    page = report(model, drift.without_gateway(drift.traffic(site, 12), names[3]))
    assert marks(page) == {moved: "moved", names[3]: "silent"}
    assert list(receivers(page))[:2] == [moved, names[3]]
    place = site.scenario.site.to_degrees(site.scenario.networks[0].places[2, :2])
    assert "{:.5f}, {:.5f}".format(*place) in receivers(page)[moved]["place"]
    assert "1 moved, 1 silent" in page.inner_text("#alert")


def test_a_damaged_antenna_shows_in_the_level(report, model, names):
    frames = drift.with_loss(drift.traffic(SimulatedSite("yard", 0), 20), names[4], 15)
    row = receivers(report(model, frames))[names[4]]
    assert row["mark"] == "shifted"
    assert int(row["excess"].split()[0]) == pytest.approx(-15, abs=2)


def test_a_receiver_that_comes_and_goes_is_seldom_heard(report, model, frames, names):
    for row, frame in enumerate(frames):
        if row % 5:
            frames[row] = replace(frame, readings=tuple(r for r in frame.readings if r.receiver != names[0]))
    assert marks(report(model, frames)) == {names[0]: "seldom heard"}


def test_frames_off_the_survey_count_against_no_receiver(report, model, frames, names):
    far = [replace(each, truth=Truth(51.32, 4.33)) for each in drift.without_gateway(frames[:25], names[0])]
    row = receivers(report(model, far))[names[0]]
    assert (row["mark"], row["expected"], row["excess"]) == (None, "0.0%", "\N{EN DASH}")


def test_an_alias_stands_for_its_receiver(report, model, frames, names):
    frames = drift.with_readings(
        frames, lambda r: replace(r, receiver="new") if r.receiver == names[0] else r
    )
    assert marks(report(model, frames)) == {names[0]: "silent", "new": "unknown to the model"}
    assert marks(report(model, frames, aliases={"new": names[0]})) == {}


def test_places_are_estimated_where_none_is_stated_or_trusted(report, model, frames, names):
    stated = find_stations(model)
    unplaced = with_receivers(model, lambda each: replace(each, place=None, distrusted=each.name == names[0]))
    estimated = find_stations(unplaced)
    assert (stated.is_stated.all(), estimated.is_stated.any()) == (True, False)
    apart = np.linalg.norm(estimated.points[:, None] - stated.points, axis=2)
    assert apart.argmin(axis=1).tolist() == [0, 1, 2, 3, 4]
    page = report(unplaced, drift.without_places(frames))
    assert ["estimated" in row["place"] for row in receivers(page).values()] == [True] * 5
    assert marks(page) == {names[0]: "place in doubt"}


def test_a_receiver_far_off_is_only_in_the_table(report, model, frames, names):
    far = with_receivers(model, lambda r: replace(r, place=Truth(52, 5)) if r.name == names[0] else r)
    page = report(far, frames)
    assert "not on the map" in receivers(page)[names[0]]["place"]
    assert len(numbers_on_maps(page)[0]) == 4


def test_each_receiver_is_on_its_own_floor(report):
    survey, test = simulate_site("building-los", 0, False, False, 0)
    page = report(radiofix.train(survey, quick=True), test)
    places = [row["place"] for _, row in sorted(receivers(page).items())]
    assert ("Floor 0" in places[0], "Floor 2" in places[1]) == (True, True)
    assert list(map(len, numbers_on_maps(page))) == [1, 0, 1]


def test_thousands_of_names_stay_text_and_fit_a_dark_phone(report, model, frames):
    def passing(number):
        return Reading(MARKUP, -80), *(Reading(f"phone {number} {each}", -90) for each in range(10))

    frames = [replace(each, readings=each.readings + passing(number)) for number, each in enumerate(frames)]
    page = report(model, frames, width=360, theme="dark")
    assert marks(page) == {MARKUP: "unknown to the model"}
    assert page.locator("#receivers tbody tr:visible").count() == 15
    assert 1000 <= len(receivers(page)) <= 2005
    assert "these frames have over" in page.inner_text("#receivers")
    page.click("#receivers summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for picture in page.locator("img").all():
        assert np.median(imread(io.BytesIO(picture.screenshot()))[..., :3]) < 0.2
