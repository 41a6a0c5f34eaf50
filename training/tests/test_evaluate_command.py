import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from radiofix.cli import main
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.frame import Truth
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model, pack_model
from radiofix_edge.site import great_circle
from radiofix_training.evaluation.figures import score_stream
from radiofix_training.evaluation.report.places import pool_errors
from radiofix_training.evaluation.report.worth import receiver_worths

HOSTILE = '<img src="x.png" onerror="document.title=1">$x^{'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def model(yard_model):
    return Model.load(yard_model)


@pytest.fixture
def frames(yard):
    return list(read_frames(yard / "test.jsonl", ReadOptions(), lambda _: None))


@pytest.fixture
def zones(tmp_path):
    circle = {"type": "Point", "coordinates": [4.284, 51.292]}
    path = tmp_path / "zones.geojson"
    path.write_text(json.dumps({"properties": {"name": HOSTILE, "radius": 150}, "geometry": circle}))
    return path


def test_the_figures_are_those_of_locate(yard, yard_model, frames):
    figures = json.loads(run("evaluate", yard_model, yard / "test.jsonl", "--json").stdout)
    lines = map(json.loads, run("locate", yard_model, yard / "test.jsonl").stdout.splitlines())
    errors = [
        great_circle((line["latitude"], line["longitude"]), (frame.truth.latitude, frame.truth.longitude))
        for line, frame in zip(lines, frames, strict=True)
        if "reason" not in line
    ]
    assert (figures["frames"], figures["fixes"]) == (len(frames), len(errors))
    assert figures["mean"] == pytest.approx(np.mean(errors), abs=0.01)
    assert "zones" not in figures


def test_zone_figures(yard, yard_model, zones):
    arguments = "evaluate", yard_model, yard / "test.jsonl", "--zones", zones
    usual = json.loads(run(*arguments, "--json").stdout)["zones"]
    patient = json.loads(run(*arguments, "--json", "--zone-dwell", 1000).stdout)["zones"]
    assert usual["crossings"] == patient["crossings"] == usual["by_zone"][HOSTILE]["crossings"]
    assert usual["missed"] < usual["crossings"] / 2 < patient["missed"]
    assert 0 < usual["median_delay"] < 30
    assert f"Zones: crossings {usual['crossings']}, missed {usual['missed']}" in run(*arguments).stdout


def test_mistakes_are_explained(yard, yard_model, zones, tmp_path):
    survey = tmp_path / "survey.jsonl"
    frame = json.loads((yard / "test.jsonl").read_text().splitlines()[0])
    del frame["device"]
    survey.write_text(json.dumps(frame))
    assert "no frame names one" in run("evaluate", yard_model, survey, "--zones", zones).stderr
    assert "would replace it" in run("evaluate", yard_model, survey, "--report", survey).stderr
    assert run("evaluate", yard_model, survey, "--report", tmp_path / "one-frame.html").exit_code == 0
    assert "no frame has a true position" in run("evaluate", yard_model, yard / "recording.jsonl").stderr


def test_only_the_report_needs_the_training_extra(yard, yard_model, zones, tmp_path):
    missing = ["tensorflow", "keras", "scipy", "sklearn", "matplotlib", "jinja2", "tqdm"]
    plain = f"import sys; sys.modules.update(dict.fromkeys({missing})); import radiofix.cli as c; c.main()"
    command = [sys.executable, "-c", plain, "evaluate", yard_model, yard / "test.jsonl", "--zones", zones]
    assert "Zones: " in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    refusal = subprocess.run([*command, "--report", tmp_path / "r.html"], capture_output=True, text=True)
    assert "'train' extra" in refusal.stderr


def test_frames_are_not_kept(model, frames):
    def peak(repeats):
        tracemalloc.start()
        score_stream(Locator(model), (replace(frame) for _ in range(repeats) for frame in frames))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert (peak(12) - peak(2)) / (10 * len(frames)) < 120  # bytes a frame


def test_a_receivers_worth_is_the_error_without_it(model, frames):
    frames = [replace(frame, device=None) for frame in frames]
    worths = receiver_worths(model, frames, {})
    best = worths.receivers[0]
    without = [replace(f, readings=tuple(r for r in f.readings if r.receiver != best.name)) for f in frames]
    error = np.nanmean(score_stream(Locator(model, watching=False), without).errors)
    assert worths.mean_error + best.added_error == pytest.approx(error, rel=0.03)
    assert best.added_error > best.margin


def test_an_unsurveyed_place_heads_the_list(model, frames):
    beyond = Truth(*model.manifest.site.to_degrees((900, 0)).tolist())
    frames += [replace(frame, truth=beyond, device=None) for frame in frames[:10]]
    square, advice = pool_errors(model, score_stream(Locator(model), frames)).spots[0]
    assert square.at == pytest.approx((900, 0), abs=0.1)
    assert advice.startswith("Not surveyed")


def test_the_report_stands_alone_and_names_stay_text(model, yard, zones, tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("RADIOFIX_REQUIRE_REAL_PARTS") else pytest.skip)("Chromium is missing")
    from playwright.sync_api import sync_playwright

    inputs = model.manifest.inputs
    first, *others = inputs.receivers
    renamed = replace(
        inputs, receivers=(replace(first, name=HOSTILE), *others), aliases={first.name: HOSTILE}
    )
    flatbuffer = model.data[
        : model.data.rindex(b"radiofix.json", 0, model.data.rindex(b"radiofix.json")) - 30
    ]
    path, report = tmp_path / "<i>.tflite", tmp_path / "report.html"
    path.write_bytes(pack_model(flatbuffer, replace(model.manifest, inputs=renamed), model.tables))
    assert run("evaluate", path, yard / "test.jsonl", "--zones", zones, "--report", report).exit_code == 0

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        assert page.inner_text("h1") == "<i>.tflite on test.jsonl"
        assert HOSTILE in page.inner_text("#receivers")
        assert HOSTILE in page.inner_text("#worth")
        assert HOSTILE in page.inner_text("#zones")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
